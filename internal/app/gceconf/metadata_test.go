package gceconf

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

const tokenEntry = "instance/service-accounts/default/token"

// fakeMetadata serves entries in place of the metadata server, and counts requests.
func fakeMetadata(t *testing.T, entries map[string]string) *atomic.Int32 {
	t.Helper()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		value, ok := entries[strings.TrimPrefix(r.URL.Path, "/computeMetadata/v1/")]
		if !ok {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, value)
	}))
	t.Cleanup(server.Close)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	return &requests
}

func TestMetadataIsAskedOnlyForWhatIsMissing(t *testing.T) {
	for _, test := range []struct {
		lines, want string
		requests    int32
	}{
		{"", "vm-project vm-project us-east1-c vm-net", 3},
		{"project-id = p", "p p us-east1-c vm-net", 2},
		{"network-project-id = host\nlocal-zone = us-west1-a\nnetwork-name = n", "vm-project host us-west1-a n", 1},
		{"project-id = p\nlocal-zone = us-west1-a\nnetwork-name = n", "p p us-west1-a n", 0},
	} {
		requests := fakeMetadata(t, map[string]string{
			"project/project-id":                    "vm-project",
			"instance/zone":                         "projects/123/zones/us-east1-c",
			"instance/network-interfaces/0/network": "projects/123/networks/vm-net\n",
		})
		c := mustRead(t, "[global]\n"+test.lines)
		if err := c.Complete(t.Context()); err != nil {
			t.Fatal(err)
		}
		got := strings.Join([]string{c.Project, c.NetworkProject, c.Zone, c.Network}, " ")
		if got != test.want || requests.Load() != test.requests {
			t.Errorf("%q: got %q in %d requests, want %q in %d", test.lines, got, requests.Load(), test.want, test.requests)
		}
	}
}

func TestUselessMetadataNamesTheKeyToSet(t *testing.T) {
	for _, entries := range []map[string]string{nil, {"instance/zone": ""}, {"instance/zone": "<html>"}} {
		fakeMetadata(t, entries)
		err := mustRead(t, "[global]\nproject-id = p").Complete(t.Context())
		if err == nil || !strings.Contains(err.Error(), "does not set local-zone") {
			t.Errorf("%v: got %v", entries, err)
		}
	}
}
