package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"
	"k8s.io/component-helpers/storage/volume"
)

const instanceIDAnnotation = "gce-reconciler.dev/instance-id"

// NodesMatch checks that there is one Node for each VM and no other, and that
// each is initialised and says what its VM says.
func (e *Env) NodesMatch(vms []VM) Check {
	return func(ctx context.Context) error {
		list, err := e.Kube.CoreV1().Nodes().List(ctx, scenarioObjects())
		if err != nil {
			return err
		}
		if len(list.Items) != len(vms) {
			return fmt.Errorf("there are %d Nodes, want %d", len(list.Items), len(vms))
		}
		nodes := map[string]*corev1.Node{}
		for i := range list.Items {
			nodes[list.Items[i].Name] = &list.Items[i]
		}
		for _, vm := range vms {
			node := nodes[vm.NodeName()]
			if node == nil {
				return fmt.Errorf("there is no Node %s", vm.NodeName())
			}
			if got, want := factsOf(node), vm.nodeFacts(); got != want {
				return fmt.Errorf("the Node %s has %+v, want %+v", node.Name, got, want)
			}
		}
		return nil
	}
}

// nodeFacts is what initialising settles about a Node.
type nodeFacts struct {
	Uninitialised             bool
	ProviderID, InstanceID    string
	Zone, Region, MachineType string
	Addresses                 string
}

func factsOf(node *corev1.Node) nodeFacts {
	return nodeFacts{
		Uninitialised: hasTaint(node, cloudproviderapi.TaintExternalCloudProvider),
		ProviderID:    node.Spec.ProviderID,
		InstanceID:    node.Annotations[instanceIDAnnotation],
		Zone:          node.Labels[corev1.LabelTopologyZone],
		Region:        node.Labels[corev1.LabelTopologyRegion],
		MachineType:   node.Labels[corev1.LabelInstanceTypeStable],
		Addresses:     fmt.Sprint(node.Status.Addresses),
	}
}

func (vm VM) nodeFacts() nodeFacts {
	addresses := slices.DeleteFunc([]corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: vm.InternalIP},
		{Type: corev1.NodeExternalIP, Address: vm.ExternalIP},
		{Type: corev1.NodeInternalIP, Address: vm.IPv6},
		{Type: corev1.NodeHostName, Address: vm.NodeName()},
	}, func(a corev1.NodeAddress) bool { return a.Address == "" })
	return nodeFacts{
		ProviderID:  fmt.Sprintf("gce://%s/%s/%s", Project, vm.Zone, vm.Name),
		InstanceID:  strconv.FormatUint(vm.ID, 10),
		Zone:        vm.Zone,
		Region:      Region,
		MachineType: machineType,
		Addresses:   fmt.Sprint(addresses),
	}
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

// Tainted checks whether a Node has a taint.
func (e *Env) Tainted(name, key string, want bool) Check {
	return func(ctx context.Context) error {
		node, err := e.Kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err == nil && hasTaint(node, key) != want {
			return fmt.Errorf("the Node %s has taints %v, want %s present: %t", name, node.Spec.Taints, key, want)
		}
		return err
	}
}

// EventRaised checks that the named object has an Event with this reason.
func (e *Env) EventRaised(name, reason string) Check {
	return func(ctx context.Context) error {
		events, err := e.Events(ctx, name)
		if err == nil && !slices.ContainsFunc(events, func(event corev1.Event) bool { return event.Reason == reason }) {
			return fmt.Errorf("%s has no Event %s among %d", name, reason, len(events))
		}
		return err
	}
}

// VolumesMatch checks that each disk's PersistentVolume has its zone and
// region labels, and an affinity that admits Nodes of that zone alone.
func (e *Env) VolumesMatch(disks []Disk) Check {
	return func(ctx context.Context) error {
		list, err := e.Kube.CoreV1().PersistentVolumes().List(ctx, scenarioObjects())
		if err != nil {
			return err
		}
		volumes := map[string]*corev1.PersistentVolume{}
		for i := range list.Items {
			volumes[list.Items[i].Name] = &list.Items[i]
		}
		for _, disk := range disks {
			if err := checkVolume(volumes[disk.Name], disk); err != nil {
				return fmt.Errorf("the PersistentVolume %s %w", disk.Name, err)
			}
		}
		return nil
	}
}

func checkVolume(pv *corev1.PersistentVolume, disk Disk) error {
	if pv == nil {
		return errors.New("is missing")
	}
	if pv.Labels[corev1.LabelTopologyZone] != disk.Zone || pv.Labels[corev1.LabelTopologyRegion] != Region {
		return fmt.Errorf("has labels %v, want those of %s", pv.Labels, disk.Zone)
	}
	for _, zone := range Zones() {
		node := map[string]string{corev1.LabelTopologyZone: zone, corev1.LabelTopologyRegion: Region, "topology.gke.io/zone": zone}
		if admitted := volume.CheckNodeAffinity(pv, node) == nil; admitted != (zone == disk.Zone) {
			return fmt.Errorf("has affinity %v, want %s alone", pv.Spec.NodeAffinity, disk.Zone)
		}
	}
	return nil
}
