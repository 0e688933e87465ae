package simulation

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// removalsPerMinute is the documented pace for a cluster of fewer than 60 Nodes.
const removalsPerMinute = 2

// loseNodes deletes every Node, as a restore of etcd can. Their kubelets register again after a while.
func (w *world) loseNodes() { w.loseNodesFor(w.stretch(w.upTo(30 * time.Second))) }

func (w *world) loseNodesFor(d time.Duration) {
	w.note("every Node vanishes for %.1f s", d.Seconds())
	for _, node := range w.nodes() {
		w.deleteNode(node)
		w.after(d, func() {
			if w.vm(node.Name) != nil {
				w.startKubelet(node.Name)
			}
		})
	}
}

// loseManyNodes is the trial of the pace at which running VMs lose their routes and load balancers.
func (w *world) loseManyNodes() {
	for _, name := range machineNames {
		w.ensureMachine(name)
	}
	w.converge()
	w.ResetCounts()
	routed, members := w.runningNextHops(), w.runningMembers()
	const minutes = 2
	w.loseNodesFor(minutes * time.Minute)
	for minute := 1; minute <= minutes; minute++ {
		w.pass(time.Minute - time.Second)
		for what, lost := range map[string]sets.Set[string]{
			"routes": routed.Difference(w.runningNextHops()), "load balancers": members.Difference(w.runningMembers()),
		} {
			if len(lost) > minute*removalsPerMinute {
				w.T.Errorf("invariant 8: in %d minutes, the running VMs %v have lost their %s", minute, sets.List(lost), what)
			}
		}
	}
	if held := max(len(routed), len(members)) - removalsPerMinute; held > 0 && len(w.Events("RemovalsPaced")) == 0 {
		w.T.Errorf("invariant 9: the removal of %d VMs waits without a Warning", held)
	}
}

// runningNextHops returns the running VMs that have a route.
func (w *world) runningNextHops() sets.Set[string] {
	names, routes := sets.New[string](), w.ownRoutes()
	for name := range w.machines {
		vm := w.vm(name)
		for _, route := range routes {
			if runs(vm) && (route.NextHopInstance == vm.SelfLink || route.NextHopIp == ipOf(vm)) {
				names.Insert(name)
			}
		}
	}
	return names
}

// runningMembers returns the running VMs that are in every pool, and in their zone's group if there is one.
func (w *world) runningMembers() sets.Set[string] {
	names := sets.New[string]()
	for _, zone := range zones {
		if w.GCE.InstanceGroups.Get(zone, clusterID.InstanceGroup()) != nil {
			members, err := w.GCE.GroupMembers(zone, clusterID.InstanceGroup())
			w.Must(err)
			names.Insert(namesIn(members)...)
		}
	}
	for _, pool := range w.GCE.TargetPools.List("") {
		if inPool := sets.New(namesIn(pool.Instances)...); len(names) == 0 {
			names = inPool
		} else {
			names = names.Intersection(inPool)
		}
	}
	for name := range names {
		if !runs(w.vm(name)) {
			names.Delete(name)
		}
	}
	return names
}
