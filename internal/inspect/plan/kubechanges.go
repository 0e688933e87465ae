package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// changes compares each object that was written to with what it was.
func (k *kubeCopy) changes() map[ID][]Change {
	k.mu.Lock()
	defer k.mu.Unlock()
	changes := map[ID][]Change{}
	for key, before := range k.touched {
		after := k.get(key)
		if change, changed := kubeChange(before, after); changed {
			changes[kubeID(cmp.Or(before, after))] = []Change{change}
		}
	}
	return changes
}

func kubeChange(before, after runtime.Object) (change Change, changed bool) {
	switch {
	case before != nil && kubeID(before).Kind == "Pod":
		return Change{Action: Evict}, true
	case after == nil:
		return Change{Action: Delete, Message: finalizersOf(before)}, before != nil
	case before == nil:
		return Change{Action: Create, Fields: flat{}.diff(flatten(after))}, true
	default:
		fields := flatten(before).diff(flatten(after))
		return Change{Action: Update, Fields: fields, ChangesIP: losesIP(before, after)}, len(fields) > 0
	}
}

func losesIP(before, after runtime.Object) bool {
	old, isService := before.(*corev1.Service)
	if !isService || len(old.Status.LoadBalancer.Ingress) == 0 {
		return false
	}
	return !slices.ContainsFunc(after.(*corev1.Service).Status.LoadBalancer.Ingress, func(ingress corev1.LoadBalancerIngress) bool {
		return ingress.IP == old.Status.LoadBalancer.Ingress[0].IP
	})
}

// withoutBookkeeping leaves out what we note on every Service. It follows from the
// other changes, and a cluster that is taken over as it is should have an empty plan.
func withoutBookkeeping(object runtime.Object) runtime.Object {
	service, isService := object.DeepCopyObject().(*corev1.Service)
	if !isService {
		return object
	}
	meta.RemoveStatusCondition(&service.Status.Conditions, model.ReadyCondition)
	delete(service.Annotations, names.ResourcesAnnotation)
	delete(service.Annotations, names.AppliedAnnotation)
	delete(service.Annotations, names.NotesAnnotation)
	return service
}

// finalizersOf explains the end of an object that somebody else had deleted.
func finalizersOf(object runtime.Object) string {
	if meta, ok := object.(metav1.Object); ok && meta.GetDeletionTimestamp() != nil {
		return "Its deletion ends once these finalizers are removed: " + strings.Join(meta.GetFinalizers(), ", ")
	}
	return ""
}

// kubeID falls back on the Go type's name, since a typed object's kind is empty.
func kubeID(object runtime.Object) ID {
	kind := cmp.Or(object.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(object).Elem().Name())
	meta := object.(metav1.Object)
	return ID{API: Kubernetes, Kind: kind, Namespace: meta.GetNamespace(), Name: meta.GetName()}
}

// ignoredFields identify an object or date a write, and say nothing of the change.
var ignoredFields = []string{
	"kind", "apiVersion", "metadata.name", "metadata.namespace", "metadata.uid",
	"metadata.resourceVersion", "metadata.creationTimestamp",
	"lastHeartbeatTime", "lastTransitionTime", "timeAdded", "observedGeneration",
}

func flatten(object runtime.Object) flat {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(withoutBookkeeping(object))
	utilruntime.Must(err) // It came from JSON or protobuf.
	f := flat{map[string]string{}, map[string][]string{}}
	for name, value := range fields {
		f.add(name, value)
	}
	return f
}

func (f flat) add(path string, value any) {
	if value == nil || slices.Contains(ignoredFields, path) {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			f.add(path+"."+name, inner)
		}
	case []any:
		for _, item := range value {
			f.lists[path] = append(f.lists[path], formatItem(item))
		}
	default:
		f.values[path] = cmp.Or(fmt.Sprint(value), `""`)
	}
}

// formatItem puts an item of a list, such as a taint or a condition, on one line.
func formatItem(item any) string {
	fields, ok := item.(map[string]any)
	if !ok {
		return fmt.Sprint(item)
	}
	leading := []string{"reason", "status", "value", "key", "type"} // The last comes first.
	keys := slices.SortedFunc(maps.Keys(fields), func(a, b string) int {
		return cmp.Or(slices.Index(leading, b)-slices.Index(leading, a), strings.Compare(a, b))
	})
	var words []string
	for _, name := range keys {
		if !slices.Contains(ignoredFields, name) {
			words = append(words, name+"="+formatValue(fields[name]))
		}
	}
	return strings.Join(words, " ")
}

func formatValue(value any) string {
	if text, ok := value.(string); ok && !strings.ContainsAny(text, " \"") {
		return text
	}
	encoded, _ := json.Marshal(value) // It came from JSON.
	return string(encoded)
}
