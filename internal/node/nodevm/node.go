// Package nodevm finds the VM behind a Node, the same way for every controller.
//
// The first of these rules that applies decides:
//
//  1. The providerID names the VM.
//  2. A Node's name of the form INSTANCE.ZONE.c.PROJECT.internal names it.
//  3. The Node's name up to its first dot is looked for in every zone of the region.
//  4. The Node's name is looked for among the VMs' custom hostnames, which takes lists of whole zones.
//
// Under the last two, the kubelet's addresses choose among several VMs. An address from --node-ip is proof, but one
// that the kubelet has guessed may be a VPN's, so it never rules the only VM out. A providerID cannot be changed,
// so a search waits for every zone that could hold a namesake, unless that zone has been failing for minutes.
package nodevm

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	providerScheme = "gce://"
	// OptOutLabel, set to "true", makes every controller ignore a Node.
	OptOutLabel = "components.gke.io/gke-unmanaged-node"
	// AutoscalerTaint is on a Node that cluster-autoscaler is removing.
	AutoscalerTaint = "ToBeDeletedByClusterAutoscaler"
	// ScaleDownDisabledAnnotation, set to "true", keeps cluster-autoscaler and NodeGroups from removing a Node.
	ScaleDownDisabledAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// Managed reports whether a Node is ours: not another cloud's, and not opted out.
func Managed(node *corev1.Node) bool {
	id := node.Spec.ProviderID
	return !OptedOut(node) && (id == "" || strings.HasPrefix(id, providerScheme))
}

// OptedOut reports whether the Node has the OptOutLabel, in any letter case.
func OptedOut(node *corev1.Node) bool {
	value, _ := lenient.Lookup(node.Labels, OptOutLabel)
	return strings.EqualFold(value, "true")
}

// ProvidedIPs returns the kubelet's --node-ip: one address, or two with a comma between them.
func ProvidedIPs(node *corev1.Node) (ips string, provided bool) {
	ips, provided = lenient.Lookup(node.Annotations, cloudproviderapi.AnnotationAlphaProvidedIPAddr)
	each := strings.Split(ips, ",")
	for i, ip := range each {
		each[i] = lenient.Clean(ip)
	}
	return strings.Join(each, ","), provided
}

// Uninitialized reports whether the Node still waits for its cloud provider.
func Uninitialized(node *corev1.Node) bool {
	return HasTaint(node, cloudproviderapi.TaintExternalCloudProvider)
}

// HasTaint reports whether the Node has a taint with this key.
func HasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

// Condition returns the status of one of the Node's conditions, or "" if it has none.
func Condition(node *corev1.Node, kind corev1.NodeConditionType) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == kind {
			return condition.Status
		}
	}
	return ""
}

// ProviderID returns the providerID of a VM's Node.
func ProviderID(vm gce.Key) string {
	return providerScheme + vm.Project + "/" + vm.Zone + "/" + vm.Name
}

// ParseProviderID returns the VM that a providerID names.
func ParseProviderID(id string) (gce.Key, error) {
	path, isGCE := strings.CutPrefix(id, providerScheme)
	if parts := strings.Split(path, "/"); isGCE && len(parts) == 3 {
		if name := ShortName(parts[2]); gce.ValidProject(parts[0]) && gce.ValidZone(parts[1]) && gce.ValidName(name) {
			return gce.Zonal(parts[0], parts[1]).Key(name), nil
		}
	}
	return gce.Key{}, fmt.Errorf("providerID %q is not of the form gce://PROJECT/ZONE/INSTANCE", id)
}

// ByNumber reports whether a key gives its project by number, as cloud-provider-gcp
// does in a providerID when it cannot resolve the number.
func ByNumber(key gce.Key) bool {
	return key.Project != "" && strings.Trim(key.Project, "0123456789") == ""
}

// WithProjectID takes a project that is given by number for the expected one. That
// is a guess, so it may serve to keep something, but never to remove anything.
func WithProjectID(key gce.Key, id string) gce.Key {
	if ByNumber(key) {
		key.Project = id
	}
	return key
}

// ShortName returns the name that a Node's VM is expected to have.
func ShortName(nodeName string) string {
	short, _, _ := strings.Cut(nodeName, ".")
	return short
}

// InternalDNS returns the name under which the VPC resolves a VM.
func InternalDNS(vm gce.Key) string {
	project := vm.Project
	if domain, name, scoped := strings.Cut(project, ":"); scoped {
		project = name + "." + domain
	}
	return vm.Name + "." + vm.Zone + ".c." + project + ".internal"
}
