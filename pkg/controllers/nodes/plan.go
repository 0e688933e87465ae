package nodes

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// missingVMGrace is how long a joining Node may lack a VM before we say so.
const missingVMGrace = 55 * time.Second

// changes is what one Node needs. The zero value is nothing.
type changes struct {
	addresses           []corev1.NodeAddress
	providerID          string
	labels, annotations map[string]string
	// joins means that these changes initialise the Node.
	joins bool
	// taints replaces the Node's taints unless it is nil.
	taints *[]corev1.Taint
	// replacement describes the VM that has taken the place of the recorded one.
	replacement string
	// deletion is why the Node should go. It overrides every other change.
	deletion  string
	warnings  []warnings.Warning
	revisitIn time.Duration
}

func (c *changes) editsSpecOrMetadata() bool {
	return c.providerID != "" || c.taints != nil || len(c.labels)+len(c.annotations) > 0
}

// planChanges decides what a Node needs, given what is known of its VM.
// justStopped means that its Ready condition is out of date, because the VM has gone off a moment ago.
func planChanges(node *corev1.Node, match nodevm.Match, justStopped bool, opts Options, now time.Time) changes {
	if reason := deletionReason(node, match, opts); reason != "" {
		return changes{deletion: reason}
	}
	var c changes
	taints := slices.Clone(node.Spec.Taints)
	switch {
	case errors.Is(match.IdentityErr, nodevm.ErrWrongNodeIP):
		c.warn(reasons.NodeAddressesRefused, match.IdentityErr.Error())
	case match.IdentityErr != nil:
		c.warn(reasons.VMNotIdentified, match.IdentityErr.Error())
	case opts.Initialize && match.State == gcecache.Absent && nodevm.Uninitialized(node):
		c.warnIfOverdue(node, now, reasons.VMNotFound,
			"No VM has this Node's providerID, name or hostname, so it stays uninitialised. Check project-id and local-zone in gce.conf.")
	case opts.Initialize && match.Err != nil && nodevm.Uninitialized(node):
		c.warnIfOverdue(node, now, reasons.VMLookupDelayed, describeDelay(node, match.Err))
	case opts.Lifecycle && !ready(node) && errors.Is(match.Err, gce.ErrForbidden):
		c.warn(reasons.VMLookupDelayed, "The Node is not ready, and is kept because we may not read its VM: "+match.Err.Error())
	case opts.Initialize && match.State == gcecache.Present:
		if c.joins = c.syncWithVM(node, match.VM, opts, now); c.joins {
			taints = withoutTaint(taints, cloudproviderapi.TaintExternalCloudProvider)
		}
	}
	if opts.Lifecycle {
		vm := match.VM
		if justStopped && match.State == gcecache.Absent {
			// Until the Node is NotReady and can be deleted, it is treated like that of a stopped VM.
			vm = &gce.Instance{Status: "TERMINATED"}
		}
		// An eviction cannot be undone, and a Ready Node may be running on a copy of a VM that somebody has stopped.
		// So only that of a Spot VM, which GCE stops unannounced, is put out of service early.
		opts.OutOfServiceTaint = opts.OutOfServiceTaint && (!ready(node) || vm == nil || vm.Spot)
		taints = shutdownTaints(taints, ready(node) && !justStopped, vm, opts, now)
	}
	if !slices.Equal(taints, node.Spec.Taints) {
		c.taints = &taints
	}
	return c
}

// syncWithVM plans the changes that make the Node describe its VM, and reports
// whether they initialise it.
func (c *changes) syncWithVM(node *corev1.Node, vm *gce.Instance, opts Options, now time.Time) (joined bool) {
	addresses, err := nodeAddresses(node, vm, opts)
	joining := nodevm.Uninitialized(node)
	switch {
	case err != nil && !vm.Starting():
		c.warn(reasons.NodeAddressesRefused, err.Error())
	case err != nil && joining:
		// It is routine for a VM to lack addresses while it starts.
		c.warnIfOverdue(node, now, reasons.NodeAddressesRefused, err.Error())
	case err == nil && !sameAddresses(node.Status.Addresses, addresses):
		c.addresses = addresses
	}
	if joining && err != nil {
		return false
	}
	if joining && node.Spec.ProviderID == "" {
		c.providerID = nodevm.ProviderID(vm.Key)
	}
	c.labels = missingLabels(node, vm, joining)
	if node.Annotations[instanceIDAnnotation] != instanceID(vm) {
		c.annotations = map[string]string{instanceIDAnnotation: instanceID(vm)}
		c.replacement = describeReplacement(node, vm)
	}
	return joining
}

// missingLabels returns the topology and type labels to set. Once a Node has
// joined, a label that it has is never changed.
func missingLabels(node *corev1.Node, vm *gce.Instance, joining bool) map[string]string {
	labels := map[string]string{}
	for _, label := range []struct{ stable, beta, value string }{
		{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone, vm.Zone},
		{corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion, vm.Region},
		{corev1.LabelInstanceTypeStable, corev1.LabelInstanceType, vm.MachineType},
	} {
		if joining {
			labels[label.stable], labels[label.beta] = label.value, label.value
		} else if old := node.Labels[label.beta]; old != "" && node.Labels[label.stable] == "" {
			labels[label.stable] = old
		}
	}
	if len(labels) == 0 {
		return nil
	}
	return labels
}

func describeDelay(node *corev1.Node, err error) string {
	if node.Spec.ProviderID != "" {
		return "The Node stays uninitialised until its VM can be read: " + err.Error()
	}
	return fmt.Sprintf("The Node stays uninitialised while a zone that may hold its VM cannot be read: %v. "+
		"With the kubelet's --provider-id or --node-ip, a Node does not depend on other zones.", err)
}

func (c *changes) warnIfOverdue(node *corev1.Node, now time.Time, reason, message string) {
	if c.revisitIn = max(node.CreationTimestamp.Add(missingVMGrace).Sub(now), 0); c.revisitIn == 0 {
		c.warn(reason, message)
	}
}

func (c *changes) warn(reason, message string) {
	c.warnings = append(c.warnings, warnings.Warning{Reason: reason, Message: message})
}

// deletionReason returns why the Node should be deleted, or "".
func deletionReason(node *corev1.Node, match nodevm.Match, opts Options) string {
	switch {
	case node.DeletionTimestamp != nil:
		return ""
	case match.State == gcecache.Absent && opts.Lifecycle && !ready(node):
		return "the Node is not ready and its VM no longer exists"
	case match.State == gcecache.Present && opts.DeleteReplaced:
		return describeReplacement(node, match.VM)
	default:
		return ""
	}
}

// describeReplacement returns "" unless the VM differs from the recorded one.
// An annotation that is not a number, perhaps after an edit by hand, shows no replacement.
func describeReplacement(node *corev1.Node, vm *gce.Instance) string {
	recorded, err := strconv.ParseUint(recordedID(node), 10, 64)
	if err != nil || recorded == vm.ID || nodevm.Uninitialized(node) {
		return ""
	}
	return fmt.Sprintf("VM %s was replaced: its id was %d and is now %d", vm.Name, recorded, vm.ID)
}

func recordedID(node *corev1.Node) string {
	return lenient.Clean(node.Annotations[instanceIDAnnotation])
}

func instanceID(vm *gce.Instance) string { return strconv.FormatUint(vm.ID, 10) }

// outOfServiceValue tells our out-of-service taint from one that an operator set.
const outOfServiceValue = "gce-vm-stopped"

// shutdownTaints edits the taints that say a VM is off. vm is nil if it is not known.
func shutdownTaints(taints []corev1.Taint, ready bool, vm *gce.Instance, opts Options, now time.Time) []corev1.Taint {
	if !ready && vm == nil {
		return taints
	}
	if ready || vm.Running() {
		taints = withoutTaint(taints, cloudproviderapi.TaintNodeShutdown)
	} else if isOff(vm) {
		taints = withTaint(taints, corev1.Taint{Key: cloudproviderapi.TaintNodeShutdown, Effect: corev1.TaintEffectNoSchedule})
	}

	// A suspended guest may resume and write to its disks, so it keeps them.
	if opts.OutOfServiceTaint && !ready && vm.Stopped() {
		return withTaint(taints, corev1.Taint{
			Key: corev1.TaintNodeOutOfService, Value: outOfServiceValue, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.NewTime(now)),
		})
	}
	return slices.DeleteFunc(taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeOutOfService && t.Value == outOfServiceValue
	})
}

func withTaint(taints []corev1.Taint, taint corev1.Taint) []corev1.Taint {
	if slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
		return taints
	}
	return append(taints, taint)
}

func withoutTaint(taints []corev1.Taint, key string) []corev1.Taint {
	return slices.DeleteFunc(taints, func(t corev1.Taint) bool { return t.Key == key })
}

func readiness(node *corev1.Node) corev1.ConditionStatus {
	return nodevm.Condition(node, corev1.NodeReady)
}

func ready(node *corev1.Node) bool { return readiness(node) == corev1.ConditionTrue }

// turnedNotReady ignores a Node's first status, which is routinely NotReady.
func turnedNotReady(before, after *corev1.Node) bool {
	return !ready(after) && readiness(before) != "" && readiness(before) != readiness(after)
}
