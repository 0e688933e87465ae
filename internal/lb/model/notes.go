package model

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// notes is stored as JSON in names.NotesAnnotation. Unlike the record, it stays on a converged Service. Most have none.
type notes struct {
	// Convertible means that we have seen the Service's target pool without the annotation for a backend service, while we could
	// have built one. So if the annotation is there now, it is a request, and not a leftover from when it had no effect.
	Convertible bool `json:"convertible,omitempty"`
	// Inherited holds, each with a hash of its value, the settings that GCE did not follow when we took the load balancer over.
	Inherited []string `json:"inherited,omitempty"`
	// Set holds the labels and optional settings that we have set, so that we undo only those when they are no longer asked for.
	Set []string `json:"set,omitempty"`
	// Groups names the endpoint groups for further subnets.
	Groups []string `json:"groups,omitempty"`
}

// readNotes takes an annotation that cannot be read for none.
func readNotes(service *corev1.Service) (n notes) {
	if json.Unmarshal([]byte(service.Annotations[names.NotesAnnotation]), &n) != nil {
		return notes{}
	}
	return n
}

// String returns the annotation's value, which is empty if there is nothing to store.
func (n notes) String() string {
	text, _ := json.Marshal(n) // It is plain data.
	return strings.TrimPrefix(string(text), "{}")
}

func (n notes) sets(setting string) bool { return slices.Contains(n.Set, setting) }

// inherits is asked about a setting that GCE does not follow, and that it would be disruptive to apply. It reports
// whether that was so when we took the load balancer over, and the setting has kept its value since. Another
// controller, or an earlier release, has then ignored it, and nobody expects an upgrade to move an IP or shut clients out.
func (p *servicePlanner) inherits(setting, value string) bool {
	entry := setting + "=" + hashOf([]string{value})
	// The status outlasts an update that erases our annotations, and shows that we have served the Service with nothing to report.
	served := Ready(p.service).Status == metav1.ConditionTrue && Degraded(p.service).Reason == ""
	takingOver := p.Memory.applied == nil && !served && (len(p.live) > 0 || publishedIP(p.service) != "")
	if !takingOver && !slices.Contains(p.Memory.notes.Inherited, entry) {
		return false
	}
	p.inherited = append(p.inherited, entry)
	return true
}

// wantedKind is the kind that a Service asks for, which during a conversion is not the one that it has.
func (c *Cluster) wantedKind(service *corev1.Service, m Memory) names.Kind {
	kind := c.Ownership().WantedKind(service)
	switch {
	case !m.notes.Convertible || !c.mayConvert(service) || (kind != names.External && kind != names.ExternalOnEndpoints):
		return kind
	case names.AsksForBackendService(service):
		return names.ExternalOnEndpoints
	default:
		return names.External
	}
}

func (c *Cluster) mayConvert(service *corev1.Service) bool {
	return c.ClusterUID != "" && service.Spec.LoadBalancerClass == nil && names.External.Holds(service)
}

// noteConvertible also holds in the pass that adds the target pool's finalizer, so that one patch stores both.
func (p *servicePlanner) noteConvertible(kind names.Kind) {
	n := &p.Memory.notes
	classless := p.ClusterUID != "" && p.service.Spec.LoadBalancerClass == nil
	plainPool := classless && kind == names.External && !names.AsksForBackendService(p.service)
	n.Convertible = plainPool || (n.Convertible && p.mayConvert(p.service))
}

// MarkConvertible lets a Service be converted as if a leader had seen it without the annotation.
func MarkConvertible(service *corev1.Service) {
	n := readNotes(service)
	n.Convertible = true
	metav1.SetMetaDataAnnotation(&service.ObjectMeta, names.NotesAnnotation, n.String())
}
