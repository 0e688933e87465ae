// Package explain follows one Kubernetes object to its GCE resources, and says what is wrong or pending. It only reads.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// The kinds of object that can be explained.
const (
	Service          = "Service"
	Node             = "Node"
	PersistentVolume = "PersistentVolume"
)

// maxShown is where a list is cut short.
const maxShown = 8

// Target is the object to explain. Only a Service has a Namespace.
type Target struct{ Kind, Namespace, Name string }

// ParseTarget reads "service/web" or "service web", with any of kubectl's names for the kind.
func ParseTarget(args []string, namespace string) (Target, error) {
	typed := strings.Join(args, "/")
	kind, name, _ := strings.Cut(strings.ToLower(typed), "/")
	t := Target{Name: name}
	switch kind {
	case "service", "services", "svc":
		t.Kind, t.Namespace = Service, namespace
		if inName, rest, both := strings.Cut(name, "/"); both {
			t.Namespace, t.Name = inName, rest
		}
	case "node", "nodes", "no":
		t.Kind = Node
	case "persistentvolume", "persistentvolumes", "pv":
		t.Kind = PersistentVolume
	}
	if t.Kind == "" || len(validation.IsDNS1123Subdomain(t.Name)) > 0 {
		return t, fmt.Errorf("want service/NAME, node/NAME or pv/NAME, not %.100q", typed)
	}
	return t, nil
}

func (t Target) key() string { return strings.TrimPrefix(t.Namespace+"/"+t.Name, "/") }

// Options say where to look.
type Options struct {
	GCE       *gce.Client
	Kube      kubernetes.Interface
	Cluster   controllers.Cluster
	Ownership names.Ownership
	// SkipFirewalls means that firewall rules are left to somebody else. Routes means that Nodes get routes.
	SkipFirewalls, Routes bool
	// Plan rehearses the controllers that act on the Target's kind.
	Plan func(context.Context) (*plan.Plan, error)
}

// explainer holds what has been found so far.
type explainer struct {
	Options
	Target
	report *Report
	// shown holds the GCE resources of the chain. mentions, if set, is how a planned change names the object's VM.
	shown    sets.Set[gce.Ref]
	mentions string
}

// Explain fails only if the object itself cannot be read. Whatever else cannot be read is in the Report.
func Explain(ctx context.Context, opts Options, target Target) (*Report, error) {
	e := &explainer{Options: opts, Target: target, report: &Report{}, shown: sets.New[gce.Ref]()}
	explain := map[string]func(context.Context) (Link, error){Service: e.service, Node: e.node, PersistentVolume: e.volume}[target.Kind]
	chain, err := explain(ctx)
	if err != nil {
		return nil, err
	}
	e.report.Chain = chain
	e.addPending(ctx)
	e.addEvents(ctx)
	return e.report, nil
}

// byName selects the object in a list, since the read-only account may not get.
func (e *explainer) byName() metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", e.Name).String()}
}

// only returns the named object from such a list.
func only[T any, P interface {
	*T
	metav1.Object
}](target Target, items []T) (P, error) {
	for i := range items {
		if P(&items[i]).GetName() == target.Name {
			return &items[i], nil
		}
	}
	if target.Namespace != "" {
		return nil, fmt.Errorf("there is no %s %s in the namespace %s; --namespace chooses another", target.Kind, target.Name, target.Namespace)
	}
	return nil, fmt.Errorf("there is no %s %s", target.Kind, target.Name)
}

func (e *explainer) problem(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(e.report.Problems, text) {
		e.report.Problems = append(e.report.Problems, text)
	}
}

func (e *explainer) note(format string, args ...any) {
	e.report.Notes = append(e.report.Notes, fmt.Sprintf(format, args...))
}

// list returns resources in the order of their names. If that fails, it notes so and returns false.
func (e *explainer) list(ctx context.Context, kind gce.Kind, scope gce.Scope, selector gce.Selector) (found []gce.Resource, read bool) {
	listing, err := e.GCE.List(ctx, kind, scope, selector)
	if err != nil {
		e.problem("The %s cannot be read: %v", kind, err)
	}
	for _, name := range slices.Sorted(maps.Keys(listing.Items)) {
		found = append(found, listing.Items[name])
	}
	return found, err == nil
}

// link shows a resource with its settings.
func (e *explainer) link(resource gce.Resource) Link {
	ref := resource.Ref()
	e.shown.Insert(ref)
	link := Link{Name: fmt.Sprintf("%s (%s)", ref, ref.Location())}
	for _, field := range gce.Fields(resource) {
		// The resources that it refers to have links of their own.
		elsewhere := slices.Contains([]string{"description", "target", "healthCheck", "groups"}, field.Name)
		if text := prose.Some(field.Values, maxShown); text != "" && !elsewhere {
			link.detail("%s: %s", field.Name, text)
		}
	}
	return link
}

// addPending adds what the controllers would do next about the object.
func (e *explainer) addPending(ctx context.Context) {
	made, err := e.Plan(ctx)
	if err != nil {
		e.note("What is pending is not known: %v", err)
		return
	}
	for _, object := range made.Objects {
		if !e.concerns(object) {
			continue
		}
		object.Changes = slices.DeleteFunc(object.Changes, func(change plan.Change) bool {
			if change.Action == plan.Warn && !onlyTellsOfAWrite(change.Reason) && !e.said(change.Message) {
				e.problem("%s: %s", change.Reason, change.Message)
			}
			return change.Action == plan.Warn
		})
		if len(object.Changes) > 0 {
			e.report.Pending = append(e.report.Pending, object)
		}
	}
	for _, line := range made.Blocked {
		if _, why, ours := strings.Cut(line, ": "+e.key()+": "); ours && !e.said(why) {
			e.problem("Blocked: %s", why)
		}
	}
	if !made.Complete {
		e.note("More may be pending, since the rehearsal did not finish: %s", prose.Some(made.Unfinished, 2))
	}
}

// onlyTellsOfAWrite is true of the rehearsed Events that the pending changes show already.
func onlyTellsOfAWrite(reason string) bool {
	return reason == reasons.DriftRepaired || reason == reasons.StoppingTraffic || reason == reasons.LoadBalancerIPChanged
}

func (e *explainer) said(text string) bool {
	return slices.ContainsFunc(slices.Concat(e.report.Problems, e.report.Notes), func(line string) bool { return strings.Contains(line, text) })
}

func (e *explainer) concerns(object plan.Object) bool {
	switch {
	case object.API == plan.Kubernetes:
		return object.Kind == e.Kind && object.Namespace == e.Namespace && object.Name == e.Name
	case e.Kind == Service && object.Service == e.key():
		return true
	}
	for ref := range e.shown {
		if string(ref.Kind) == object.Kind && ref.Name == object.Name && ref.Location() == object.Location {
			return true
		}
	}
	return e.mentions != "" && slices.ContainsFunc(object.Changes, func(change plan.Change) bool {
		return slices.ContainsFunc(change.Fields, func(f plan.Field) bool {
			return slices.Contains(slices.Concat(f.Added, f.Removed, []string{f.To}), e.mentions)
		})
	})
}

// addEvents adds the object's latest Warnings. They may be about something that is over.
func (e *explainer) addEvents(ctx context.Context) {
	about := fields.Set{"involvedObject.kind": e.Kind, "involvedObject.name": e.Name, "type": corev1.EventTypeWarning}
	list, err := e.Kube.CoreV1().Events(e.Namespace).List(ctx, metav1.ListOptions{FieldSelector: about.String()})
	if err != nil {
		e.note("Events cannot be listed: %v", err)
		return
	}
	slices.SortStableFunc(list.Items, func(a, b corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) })
	for _, event := range list.Items[max(len(list.Items)-maxShown, 0):] {
		age := duration.HumanDuration(time.Since(lastSeen(event)))
		e.report.Events = append(e.report.Events, fmt.Sprintf("%s ago, %s: %s", age, event.Reason, event.Message))
	}
}

func lastSeen(event corev1.Event) time.Time {
	return cmp.Or(event.LastTimestamp.Time, event.CreationTimestamp.Time)
}
