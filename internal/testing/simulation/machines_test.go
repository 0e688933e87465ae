package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// machine is a name that a VM and its Node have, or once had.
type machine struct {
	zone string
	// recreated is when its VM last came back, and returned when it may last have become a host again.
	recreated, returned time.Time
	// halted is when its VM was last seen not to be running.
	halted time.Time
	// unlisted is when a lagging list last left it out.
	unlisted time.Time
	// node is its last Node, and aliases holds the alias ranges that its VMs have had since that registered.
	node    types.UID
	aliases sets.Set[string]
	// untraceable is the last Node that lost its VM before it was bound, with no --node-ip to say which VM that was.
	untraceable types.UID
}

var machineNames = []string{"pool-0", "pool-1", "pool-2", "pool-3", "web-0", "bare-0"}

// template gives a VM the first word of its name as a tag, except that "bare" ones have no such tag.
func (w *world) template(name string) emulator.VM {
	var vm emulator.VM
	if tag, _, _ := strings.Cut(name, "-"); tag != "bare" {
		vm.Tags = []string{"ssh", tag}
	}
	if w.fixedTags {
		vm.Tags = append(vm.Tags, fixedTag)
	}
	if w.aliases {
		vm.AliasRanges = []emulator.AliasRange{{CIDR: "/24", RangeName: aliasRangeName}}
	}
	return vm
}

func inGroup(name string) bool { return strings.HasPrefix(name, groupName) }

func (w *world) addMachine() { w.ensureMachine(pick(w, machineNames...)) }

// ensureMachine makes whichever of a VM and its Node is missing.
func (w *world) ensureMachine(name string) {
	zone := zones[max(slices.Index(machineNames, name), 0)%len(zones)]
	if m := w.machines[name]; m != nil {
		zone = m.zone
	}
	if w.GCE.Instances.Get(zone, name) == nil {
		w.createVM(name, zone)
	}
	w.startKubelet(name)
}

// createVM takes the place of any VM of that name in the zone.
func (w *world) createVM(name, zone string) {
	w.note("VM %s is created in %s", name, zone)
	vm := w.template(name)
	vm.Name, vm.Zone = name, zone
	w.locked(func() {
		if m := w.machines[name]; m != nil {
			m.zone, m.recreated, m.returned, m.halted = zone, time.Now(), time.Now(), time.Now()
		} else {
			w.machines[name] = &machine{zone: zone}
		}
		w.born[zone+"/instances/"+name] = time.Now()
		w.Must(w.GCE.BootVMs(vm))
	})
}

func (w *world) changeMachine() {
	change := pick(w, (*world).deleteVM, (*world).deleteVM, (*world).stopOrStartVM, (*world).replaceVM, (*world).moveVM,
		(*world).deleteNode, (*world).toggleReady, (*world).toggleReady, (*world).toggleExclusion)
	withOne(w, w.nodes(), func(node *corev1.Node) { change(w, node) })
}

func (w *world) deleteVM(node *corev1.Node) {
	// A group would bring its VM back behind the history's back.
	if w.vm(node.Name) != nil && !inGroup(node.Name) {
		w.note("VM %s is deleted", node.Name)
		if node.Spec.ProviderID == "" && nodeIPOf(node) == "" {
			w.locked(func() { w.machines[node.Name].untraceable = node.UID })
		}
		w.Must(w.GCE.Instances.Delete(w.machines[node.Name].zone, node.Name))
		w.setReady(node.Name, w.oneIn(3))
	}
}

func (w *world) stopOrStartVM(node *corev1.Node) {
	vm := w.vm(node.Name)
	if vm == nil || inGroup(node.Name) {
		return
	}
	if status, settled := map[string]string{"RUNNING": "TERMINATED", "TERMINATED": "RUNNING"}[vm.Status]; settled {
		w.note("VM %s is %s", node.Name, status)
		w.locked(func() { w.machines[node.Name].halted = time.Now() })
		w.Must(w.GCE.SetStatus(w.machines[node.Name].zone, node.Name, status))
		w.setReady(node.Name, status == "RUNNING")
		w.startKubelet(node.Name)
	}
}

// replaceVM leaves the Node in place, for the new VM's kubelet to take over.
func (w *world) replaceVM(node *corev1.Node) {
	switch {
	case w.vm(node.Name) == nil:
	case inGroup(node.Name):
		w.note("VM %s is replaced", node.Name)
		w.locked(func() { w.machines[node.Name].halted = time.Now() })
		w.Must(w.GCE.ReplaceVM(zoneA, node.Name))
	default:
		w.createVM(node.Name, w.machines[node.Name].zone)
		w.setReady(node.Name, w.oneIn(2))
		w.startKubelet(node.Name)
	}
}

// moveVM uses a Node's name again in the other zone. The old VM goes at once, or only after the new Node has registered.
func (w *world) moveVM(node *corev1.Node) {
	name, from := node.Name, w.machines[node.Name].zone
	to, old := zones[1-slices.Index(zones, from)], w.vm(name)
	lingers := pick(w, 0, time.Minute+w.upTo(time.Minute))
	if old == nil || inGroup(name) || w.GCE.Instances.Get(to, name) != nil {
		return
	}
	w.deleteNode(node)
	w.createVM(name, to)
	w.startKubelet(name)
	w.after(lingers, func() {
		w.note("the old VM %s in %s is deleted", name, from)
		w.Must(w.GCE.Instances.Delete(from, name))
	})
}

func (w *world) deleteNode(node *corev1.Node) {
	w.note("Node %s is deleted", node.Name)
	if w.Pass(0); w.Node(node.Name) != nil {
		w.DeleteNode(node.Name)
	}
}

func (w *world) toggleReady(node *corev1.Node) { w.setReady(node.Name, !isReady(node)) }

func (w *world) toggleExclusion(node *corev1.Node) {
	excluded := !isExcluded(node)
	w.note("Node %s is excluded from load balancers: %t", node.Name, excluded)
	w.locked(func() { w.machines[node.Name].returned = time.Now() })
	w.editNode(node.Name, func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = fmt.Sprint(excluded) })
}

func (w *world) setReady(name string, ready bool) {
	w.note("Node %s is Ready: %t", name, ready)
	w.editNode(name, func(node *corev1.Node) {
		conditionOf(node, corev1.NodeReady).Status = map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionUnknown}[ready]
	})
}
