package harness

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
)

// postsThatRead are the Compute methods that change nothing, although they are not GETs.
var postsThatRead = []string{"wait", "listInstances", "listManagedInstances"}

// TapCompute returns a host for [ReplicaOptions.ComputeHost], which calls
// onWrite before it passes a write on to the emulator.
func (e *Env) TapCompute(onWrite func(*http.Request)) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: e.emulatorHost})
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: parallelism}
	// A replica that is killed hangs up, which is not worth a log line.
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && !slices.Contains(postsThatRead, path.Base(r.URL.Path)) {
			onWrite(r)
		}
		proxy.ServeHTTP(w, r)
	}))
	e.onStop(func(context.Context) error {
		server.Close()
		return nil
	})
	return server.Listener.Addr().String()
}
