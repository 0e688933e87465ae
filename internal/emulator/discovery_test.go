package emulator

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

type discovery struct {
	Schemas   map[string]*schema
	Resources map[string]struct{ Methods map[string]discoveredMethod }
}

type discoveredMethod struct {
	Path, HTTPMethod string
	Parameters       map[string]struct{ Location string }
	Response         *schema
}

type schema struct {
	Ref                         string `json:"$ref"`
	Type, Default               string
	Enum                        []string
	Properties                  map[string]*schema
	Items, AdditionalProperties *schema
}

func loadDiscovery(t *testing.T) (d discovery) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
	check(t, err)
	data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "compute", "v1", "compute-api.json"))
	check(t, err)
	check(t, json.Unmarshal(data, &d))
	return d
}

func (d discovery) method(id string) discoveredMethod {
	resource, method, _ := strings.Cut(id, ".")
	return d.Resources[resource].Methods[method]
}

// conform checks the names, types, enum values and kinds in a JSON value.
func (d discovery) conform(t *testing.T, path string, value any, s *schema) {
	if s == nil {
		t.Errorf("%s is not in the discovery document", path)
		return
	}
	if s.Ref != "" {
		s = d.Schemas[s.Ref]
	}
	var types []string
	switch v := value.(type) {
	case map[string]any:
		types = []string{"object"}
		for name, child := range v {
			property, ok := s.Properties[name]
			if !ok {
				property = s.AdditionalProperties
			}
			d.conform(t, path+"."+name, child, property)
		}
	case []any:
		types = []string{"array"}
		for _, item := range v {
			d.conform(t, path+"[]", item, s.Items)
		}
	case string:
		types = []string{"string"}
		if s.Enum != nil && !slices.Contains(s.Enum, v) || strings.HasSuffix(path, ".kind") && v != s.Default {
			t.Errorf("%s cannot be %q", path, v)
		}
	case float64:
		types = []string{"integer", "number"}
	case bool:
		types = []string{"boolean"}
	}
	if !slices.Contains(types, s.Type) {
		t.Errorf("%s is %v, want a %s", path, value, s.Type)
	}
}

func TestAgainstTheDiscoveryDocument(t *testing.T) {
	d := loadDiscovery(t)
	t.Run("routes", func(t *testing.T) {
		e := New(Config{})
		defer e.Close()
		variable := regexp.MustCompile(`\{\w+\}`)
		for _, r := range e.routes {
			want := d.method(r.id)
			equal(t, r.id, r.verb+" "+variable.ReplaceAllString(r.path(), "*"), want.HTTPMethod+" "+variable.ReplaceAllString(want.Path, "*"))
			var parameters []string
			for name, p := range want.Parameters {
				// Views, and a service project's view of its host, are not modelled, so asking for one is refused.
				if p.Location == "query" && name != "view" && name != "views" && name != "serviceProjectNumber" {
					parameters = append(parameters, name)
				}
			}
			// gcloud sends this parameter, which the document has dropped.
			if strings.HasSuffix(r.id, ".aggregatedList") && !slices.Contains(parameters, "returnPartialSuccess") {
				parameters = append(parameters, "returnPartialSuccess")
			}
			slices.Sort(parameters)
			equal(t, r.id+" parameters", r.parameters, parameters)
		}
	})
	t.Run("replies", func(t *testing.T) {
		for i := range routeCount() {
			inBubble(t, Config{}, func(t *testing.T, w world) {
				r := w.routes[i]
				var reply any
				check(t, json.Unmarshal(w.callWithSample(r), &reply))
				d.conform(t, r.id, reply, d.method(r.id).Response)
			})
		}
	})
}

func routeCount() int {
	e := New(Config{})
	defer e.Close()
	return len(e.routes)
}

// callWithSample makes one of each resource, then a successful call to r.
func (w world) callWithSample(r route) []byte {
	operations := w.putSamples()
	name := "x"
	switch r.collection {
	case "zones":
		name = zoneA
	case "regions":
		name = region
	case "networks":
		name = "net"
	case "subnetworks":
		name = "sub"
	case "machineTypes":
		name = "e2-micro"
	case "instanceGroupManagers":
		name = "managed"
	case "operations":
		name = operations[r.scope].Name
	}
	if r.id == "targetPools.addHealthCheck" || r.verb == http.MethodDelete && r.collection != "instanceGroupManagers" {
		name = "unused"
	}
	location := map[scope]string{zonal: zoneA, regional: region}[r.scope]
	path := strings.NewReplacer("{project}", proj, "{location}", location, "{name}", name).Replace(r.path())
	if slices.Contains(r.parameters, "size") {
		path += "?size=1"
	}
	status, reply := w.raw(r.verb, path, w.sampleBodies()[r.id])
	if status != http.StatusOK {
		w.t.Fatalf("%s: %s", r.id, reply)
	}
	return reply
}

func (w world) raw(verb, path, body string) (int, []byte) {
	request, err := http.NewRequest(verb, Endpoint+path, strings.NewReader(body))
	check(w.t, err)
	response, err := w.Client().Do(request)
	check(w.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	check(w.t, err)
	return response.StatusCode, reply
}
