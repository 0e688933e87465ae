package gce_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func TestEveryKindHasADescriptor(t *testing.T) {
	files, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	constant := regexp.MustCompile(`\bKind\w+ +Kind = "(\w+)"`)
	var declared []gce.Kind
	described := []gce.Kind{gce.KindInstance, gce.KindDisk, gce.KindManagedGroup} // We create none of these.
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range constant.FindAllSubmatch(source, -1) {
			declared = append(declared, gce.Kind(match[1]))
		}
	}
	for _, d := range gce.Descriptors() {
		described = append(described, d.Kind)
	}
	slices.Sort(declared)
	slices.Sort(described)
	equal(t, "kinds with a descriptor", described, declared)
}

func TestEveryDescriptorIsCompleteAndAgreesWithItsResources(t *testing.T) {
	var earlier []gce.Kind
	for _, d := range gce.Descriptors() {
		earlier = append(earlier, d.Kind)
		if d.Noun == "" || len(d.ReadPermissions) == 0 || !strings.HasSuffix(d.ReadPermissions[0], ".list") {
			t.Errorf("%s has noun %q and read permissions %q", d.Kind, d.Noun, d.ReadPermissions)
		}
		for _, kind := range d.RefersTo {
			if _, known := kind.Descriptor(); !known || slices.Contains(earlier, kind) {
				t.Errorf("%s refers to %s, which does not come after it", d.Kind, kind)
			}
		}
		samples := slices.DeleteFunc(everyKind(), func(r gce.Resource) bool { return r.Ref().Kind != d.Kind })
		if len(samples) == 0 {
			t.Errorf("%s is not tried under the IAM role; add one to everyKind", d.Kind)
		}
		for _, sample := range samples {
			scopes := map[gce.Level]gce.Scope{
				gce.LevelGlobal: project, gce.LevelNetwork: project, gce.LevelRegional: region, gce.LevelZonal: zone,
			}
			equal(t, "scope of "+sample.Ref().String(), sample.Ref().Scope, scopes[d.Level])
			for _, ref := range gce.References(sample) {
				if !slices.Contains(d.RefersTo, ref.Kind) {
					t.Errorf("%s refers to %s, but RefersTo is %v", sample.Ref(), ref, d.RefersTo)
				}
			}
		}
	}
}

func TestARehearsedInsertFillsInTheSameFieldsAsARealOne(t *testing.T) {
	filled := func(resource gce.Resource) (names []string) {
		for _, field := range gce.Fields(resource) {
			if strings.Join(field.Values, "") != "" {
				names = append(names, field.Name)
			}
		}
		return names
	}
	run(t, gce.Options{}, func(w *world) {
		rehearsal, err := gce.NewRehearsal(w.Context(), gce.Options{HTTPClient: w.Client(), Endpoint: emulator.Endpoint})
		w.must(err)
		for _, resource := range everyKind() {
			if pool, ok := resource.(*gce.TargetPool); ok {
				pool.Affinity = gce.AffinityNone
			}
			rehearsed, err := rehearsal.Insert(w.Context(), resource)
			w.must(err)
			made, err := w.client.Insert(w.Context(), resource)
			w.must(err)
			equal(w, "fields of "+resource.Ref().String(), filled(rehearsed), filled(made))
		}
	})
}

// apidiff would allow these to gain methods, since they have unexported ones.
func TestTheReleasedInterfacesGainNoMethod(t *testing.T) {
	for released, want := range map[reflect.Type]int{reflect.TypeFor[gce.API](): 22, reflect.TypeFor[gce.Resource](): 2} {
		var exported []string
		for method := range released.Methods() {
			if method.IsExported() {
				exported = append(exported, method.Name)
			}
		}
		if len(exported) != want {
			t.Errorf("%s has %d methods, want %d: %v", released, len(exported), want, exported)
		}
	}
}
