// Package trim cuts informers' objects down to what the controllers read. A
// trimmed object must only ever be patched: an update would erase the rest.
package trim

import (
	"maps"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
)

// Object is an informer transform.
func Object(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		trimMeta(meta)
	}
	switch object := object.(type) {
	case *corev1.Node:
		trimNode(object)
	case *discoveryv1.EndpointSlice:
		trimEndpointSlice(object)
	}
	return object, nil
}

func trimMeta(meta metav1.Object) {
	meta.SetManagedFields(nil)
	delete(meta.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
}

func trimNode(node *corev1.Node) {
	node.Labels = kept(node.Labels, readLabel)
	node.Annotations = kept(node.Annotations, func(key string) bool {
		return key == cloudproviderapi.AnnotationAlphaProvidedIPAddr || key == nodevm.ScaleDownDisabledAnnotation ||
			strings.HasPrefix(key, "gce-reconciler.dev/")
	})
	status := corev1.NodeStatus{Addresses: node.Status.Addresses}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady || c.Type == corev1.NodeNetworkUnavailable {
			status.Conditions = append(status.Conditions, corev1.NodeCondition{Type: c.Type, Status: c.Status})
		}
	}
	node.Status = status
}

// readLabel reports whether some controller reads this label of a Node.
func readLabel(key string) bool {
	switch key {
	case corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelInstanceTypeStable,
		corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelInstanceType,
		corev1.LabelNodeExcludeBalancers, nodevm.OptOutLabel, attachlimit.OverrideLabel:
		return true
	default:
		return false
	}
}

// kept makes a new map, since deleting from the old would free nothing. Texts that all Nodes repeat are stored once.
// keep is asked about the key in lower case, so that the readers get to see a key that was typed in another.
func kept(texts map[string]string, keep func(key string) bool) (few map[string]string) {
	for key, value := range texts {
		if !keep(strings.ToLower(key)) {
			continue
		}
		if few == nil {
			few = map[string]string{}
		}
		if !strings.HasPrefix(key, "gce-reconciler.dev/") {
			value = unique.Make(value).Value()
		}
		few[unique.Make(key).Value()] = value
	}
	return few
}

func trimEndpointSlice(slice *discoveryv1.EndpointSlice) {
	maps.DeleteFunc(slice.Labels, func(key, _ string) bool { return key != discoveryv1.LabelServiceName })
	slice.Annotations, slice.OwnerReferences, slice.Ports = nil, nil, nil
	for i, endpoint := range slice.Endpoints {
		if endpoint.NodeName != nil {
			*endpoint.NodeName = unique.Make(*endpoint.NodeName).Value()
		}
		slice.Endpoints[i] = discoveryv1.Endpoint{NodeName: endpoint.NodeName}
	}
}
