package harness

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// Kubectl runs kubectl as an administrator, and returns what it printed.
func (e *Env) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	kubectl, err := e.Tool("kubectl")
	if err != nil {
		return "", err
	}
	// A cache of its own keeps kubectl out of the user's home.
	common := []string{"--kubeconfig=" + e.Kubeconfig, "--cache-dir=" + filepath.Join(e.dir, "kubectl")}
	command := exec.CommandContext(ctx, kubectl, append(common, args...)...)
	var stderr bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(out), nil
}

// InstallCRDs applies deploy/crds until the Env stops.
func (e *Env) InstallCRDs(ctx context.Context) error {
	crds := "--filename=" + filepath.Join(e.root, "deploy", "crds")
	e.onStop(func(ctx context.Context) error {
		_, err := e.Kubectl(ctx, "", "delete", "--ignore-not-found", crds)
		return err
	})
	if _, err := e.Kubectl(ctx, "", "apply", crds); err != nil {
		return err
	}
	return Eventually(ctx, func(ctx context.Context) error {
		_, err := e.Kubectl(ctx, "", "get", "nodegroups")
		return err
	})
}

// ApplyNodeGroup applies a NodeGroup whose spec has these fields, in YAML's flow style.
func (e *Env) ApplyNodeGroup(ctx context.Context, name, spec string) error {
	manifest := fmt.Sprintf("apiVersion: gce-reconciler.dev/v1alpha1\nkind: NodeGroup\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
	_, err := e.Kubectl(ctx, manifest, "apply", "--filename=-")
	return err
}

// AddNodeGroup creates an empty managed group in the first zone, and its NodeGroup.
func (e *Env) AddNodeGroup(ctx context.Context, name string) error {
	tag := strings.TrimSuffix(NodePrefix, "-")
	err := e.GCE.AddManagedGroup(ctx, emulator.ManagedGroup{
		Name: name, Location: Zones()[0], BaseInstanceName: NodePrefix + name,
		Template: emulator.VM{Tags: []string{tag}, MachineType: machineType},
	})
	if err != nil {
		return err
	}
	return e.ApplyNodeGroup(ctx, name, fmt.Sprintf("instanceGroupManager: %s, zone: %s, replicas: 0, maxReplicas: 100", name, Zones()[0]))
}

// ScaleNodeGroup runs kubectl scale.
func (e *Env) ScaleNodeGroup(ctx context.Context, name string, replicas int) error {
	_, err := e.Kubectl(ctx, "", "scale", "nodegroup", name, fmt.Sprintf("--replicas=%d", replicas))
	return err
}

// NodeGroupShows checks the columns that kubectl get prints for a NodeGroup.
func (e *Env) NodeGroupShows(name string, desired, created, ready int, reason string) Check {
	want := fmt.Sprintf("NAME DESIRED CREATED READY REASON AGE %s %d %d %d %s ", name, desired, created, ready, reason)
	return func(ctx context.Context) error {
		table, err := e.Kubectl(ctx, "", "get", "nodegroup", name)
		if err == nil && !strings.HasPrefix(strings.Join(strings.Fields(table), " "), want) {
			return fmt.Errorf("kubectl prints %q, want %q", table, want)
		}
		return err
	}
}

// GroupVMs returns the VMs of a group that AddNodeGroup made, by name, once they have booted.
func (e *Env) GroupVMs(ctx context.Context, name string) (vms []VM, err error) {
	// A VM has no addresses while it boots.
	err = Eventually(ctx, func(ctx context.Context) (err error) {
		vms, err = e.bootedGroupVMs(ctx, name)
		return err
	})
	return vms, err
}

func (e *Env) bootedGroupVMs(ctx context.Context, name string) (vms []VM, err error) {
	zone := Zones()[0]
	members, err := e.GCE.ManagedInstances(ctx, zone, name)
	if err != nil {
		return nil, err
	}
	for _, member := range members {
		vm, err := e.GCE.Instances.Get(ctx, zone, path.Base(member.Instance))
		if err != nil {
			return nil, err
		}
		if member.CurrentAction == "CREATING" || (vm != nil && (vm.Status == "PROVISIONING" || vm.Status == "STAGING")) {
			return nil, fmt.Errorf("the VM %s is still booting", member.Name)
		}
		if vm != nil {
			nic := vm.NetworkInterfaces[0]
			vms = append(vms, VM{
				Name: vm.Name, Zone: zone, ID: vm.Id, InternalIP: nic.NetworkIP, ExternalIP: nic.AccessConfigs[0].NatIP, IPv6: ipv6Of(nic), Tag: vm.Tags.Items[0],
			})
		}
	}
	return vms, nil
}
