package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"

	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

const maxManifestBytes = 32 << 20

// Manifests are objects that a plan takes as applied.
type Manifests struct {
	objects []manifest
	// otherKinds are the kinds that were found and are not rehearsed.
	otherKinds sets.Set[string]
	// newServices has a note on each Service that does not exist yet.
	newServices []string
	// dropsPorts holds the Services whose manifest takes away a port that their load balancer has.
	dropsPorts sets.Set[ID]
}

type manifest struct {
	*unstructured.Unstructured
	resource schema.GroupVersionResource
	file     string
}

// manifestKind is a kind of object that the controllers act on, and that users write.
type manifestKind struct {
	kind     string
	resource schema.GroupVersionResource
	empty    func() runtime.Object
}

var manifestKinds = []manifestKind{
	{"Service", corev1.SchemeGroupVersion.WithResource("services"), func() runtime.Object { return &corev1.Service{} }},
	{"PersistentVolume", corev1.SchemeGroupVersion.WithResource("persistentvolumes"), func() runtime.Object { return &corev1.PersistentVolume{} }},
	{"NodeGroup", v1alpha1.NodeGroups, func() runtime.Object { return &v1alpha1.NodeGroup{} }},
}

// ReadManifests reads what kubectl apply --filename would: files, directories, and "-" for stdin.
// namespace is for the Services that name none.
func ReadManifests(paths []string, stdin io.Reader, namespace string) (*Manifests, error) {
	m := &Manifests{otherKinds: sets.New[string](), dropsPorts: sets.New[ID]()}
	for _, path := range paths {
		files, err := filesAt(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if err := m.readFile(file, stdin, namespace); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
		}
	}
	return m, nil
}

func filesAt(path string) (files []string, err error) {
	if info, _ := os.Stat(path); path == "-" || info == nil || !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) && !entry.IsDir() {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no .yaml, .yml or .json file", path)
	}
	return files, err
}

func (m *Manifests) readFile(name string, source io.Reader, namespace string) error {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return errors.Unwrap(err) // The caller names the file.
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxManifestBytes+1))
	if err != nil {
		return err
	}
	if len(text) > maxManifestBytes {
		return fmt.Errorf("larger than the limit of %d MiB", maxManifestBytes>>20)
	}
	decoder, found := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), len(text)), false
	for number := 1; ; number++ {
		var document json.RawMessage
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && !found:
			// A template that failed upstream must not pass for a change that is safe.
			return errors.New("it holds no object")
		case errors.Is(err, io.EOF):
			return nil
		case err == nil && len(document) > 0 && string(document) != "null":
			found, err = true, m.addDocument(document, name, namespace)
		}
		if err != nil {
			return fmt.Errorf("document %d: %w", number, err)
		}
	}
}

func (m *Manifests) addDocument(document []byte, file, namespace string) error {
	object := &unstructured.Unstructured{}
	// The library's error would quote the whole document, which may be a Secret.
	if object.UnmarshalJSON(document) != nil || object.GetAPIVersion() == "" {
		return errors.New("it is not a Kubernetes object with an apiVersion and a kind")
	}
	if !object.IsList() {
		return m.add(object, file, namespace)
	}
	return object.EachListItem(func(item runtime.Object) error { return m.add(item.(*unstructured.Unstructured), file, namespace) })
}

func (m *Manifests) add(object *unstructured.Unstructured, file, namespace string) error {
	given := object.GroupVersionKind()
	i := slices.IndexFunc(manifestKinds, func(k manifestKind) bool {
		return strings.EqualFold(k.kind, given.Kind) && strings.EqualFold(k.resource.Group, given.Group)
	})
	if i < 0 {
		m.otherKinds.Insert(given.Kind)
		return nil
	}
	k := manifestKinds[i]
	if given != k.resource.GroupVersion().WithKind(k.kind) {
		return fmt.Errorf("write apiVersion: %s and kind: %s", k.resource.GroupVersion(), k.kind)
	}
	// A manifest that came from kubectl get has these, and applying it sets none of them.
	delete(object.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	if err := checkManifest(object, k.empty()); err != nil {
		return fmt.Errorf("%s %s: %w", k.kind, object.GetName(), err)
	}
	if k.kind == "Service" {
		object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
	} else {
		object.SetNamespace("")
	}
	// Of two manifests of one object, the later is applied last.
	m.objects = slices.DeleteFunc(m.objects, func(earlier manifest) bool { return kubeID(earlier.Unstructured) == kubeID(object) })
	m.objects = append(m.objects, manifest{object, k.resource, file})
	return nil
}

// checkManifest refuses those of the API server's refusals that would otherwise give a misleading plan.
func checkManifest(object *unstructured.Unstructured, typed runtime.Object) error {
	text, _ := object.MarshalJSON() // It came from JSON.
	if err := decodeStrictly(text, typed); err != nil {
		return err
	}
	if object.GetName() == "" {
		return errors.New("metadata.name is missing")
	}
	service, isService := typed.(*corev1.Service)
	if !isService {
		return nil
	}
	spec := service.Spec
	errs := []error{
		oneOf("spec.type", spec.Type, "ClusterIP", "NodePort", "LoadBalancer", "ExternalName"),
		oneOf("spec.externalTrafficPolicy", spec.ExternalTrafficPolicy, "Cluster", "Local"),
		oneOf("spec.sessionAffinity", spec.SessionAffinity, "None", "ClientIP"),
	}
	for _, port := range spec.Ports {
		errs = append(errs, oneOf("the protocol of a port", port.Protocol, "TCP", "UDP", "SCTP"))
		if port.Port < 1 || port.Port > 65535 {
			errs = append(errs, fmt.Errorf("port %d is not from 1 to 65535", port.Port))
		}
	}
	return cmp.Or(errs...)
}

func decodeStrictly(text []byte, into runtime.Object) error {
	unknownFields, err := strictjson.UnmarshalStrict(text, into)
	return cmp.Or(err, errors.Join(unknownFields...))
}

func oneOf[T ~string](field string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %.40q, and must be one of %v", field, value, allowed)
}
