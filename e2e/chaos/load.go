package main

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

const clusterCIDR = "100.96.0.0/11"

var podNetworkArgs = []string{"--allocate-node-cidrs", "--configure-cloud-routes", "--cluster-cidr=" + clusterCIDR}

// load changes the cluster without waiting for the reconciler, and holds what
// the cluster should come to. It never uses a name twice.
type load struct {
	env *harness.Env
	// Each list has the oldest first.
	vms       []harness.VM
	disks     []harness.Disk
	balancers []*harness.LoadBalancer

	disksMade, balancersMade int
}

func (l *load) addNodes(ctx context.Context, n int) error {
	vms := l.env.NewVMs(harness.NodePrefix, n)
	l.vms = append(l.vms, vms...)
	return l.env.Join(ctx, vms...)
}

// loseVMs leaves the Nodes for the reconciler to delete.
func (l *load) loseVMs(ctx context.Context, n int) error {
	lost := l.vms[:n]
	l.vms = l.vms[n:]
	return harness.Each(ctx, lost, func(ctx context.Context, vm harness.VM) error {
		if err := l.env.GCE.Instances.Delete(ctx, vm.Zone, vm.Name); err != nil {
			return err
		}
		return l.env.SetReady(ctx, vm.Name, corev1.ConditionUnknown)
	})
}

func (l *load) newDisks(n int) []harness.Disk {
	disks := harness.NewDisks(n)
	for i := range disks {
		l.disksMade++
		disks[i].Name = fmt.Sprintf("disk-%05d", l.disksMade)
	}
	return disks
}

func (l *load) replaceVolumes(ctx context.Context, n int) error {
	err := harness.Each(ctx, l.disks, func(ctx context.Context, disk harness.Disk) error {
		if err := l.env.DeleteVolume(ctx, disk.Name); err != nil {
			return err
		}
		return l.env.GCE.Disks.Delete(ctx, disk.Zone, disk.Name)
	})
	if err != nil {
		return err
	}
	l.disks = l.newDisks(n)
	return harness.Each(ctx, l.disks, l.env.Provision)
}

// addServices alternates between external and internal load balancers.
func (l *load) addServices(ctx context.Context, n int) error {
	balancers := harness.NewLoadBalancers(n, 0)
	for _, lb := range balancers {
		l.balancersMade++
		lb.Service, lb.Internal = fmt.Sprint("web-", l.balancersMade), l.balancersMade%2 == 0
	}
	l.balancers = append(l.balancers, balancers...)
	return harness.Each(ctx, balancers, l.env.CreateService)
}

// changeService needs a new forwarding rule, during which the IP could be lost, and a new health check.
func (l *load) changeService(ctx context.Context, i int) error {
	lb := l.balancers[i]
	lb.Port, lb.Local = lb.Port+1, !lb.Local
	return l.env.UpdateService(ctx, lb)
}

func (l *load) deleteService(ctx context.Context, i int) error {
	lb := l.balancers[i]
	l.balancers = slices.Delete(l.balancers, i, i+1)
	return l.env.DeleteService(ctx, lb)
}

func (l *load) converge(ctx context.Context) error {
	return harness.Eventually(ctx, l.env.NodesMatch(l.vms), l.env.Ranged(clusterCIDR), l.env.Routed("kubernetes", l.vms),
		l.env.VolumesMatch(l.disks), l.env.LoadBalancersServe(l.balancers, l.vms), l.env.ChangesFinished())
}

// finish deletes every Service, which must take all parts of every load balancer that there ever was.
func (l *load) finish(ctx context.Context) error {
	if err := harness.Each(ctx, l.balancers, l.env.DeleteService); err != nil {
		return err
	}
	return harness.Eventually(ctx, l.env.NothingLeft())
}

// inTurn stops at the first step that fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
