package harness

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

// A WatchProxy stands between a replica and the API server, and can stall its watches while its
// other requests, those for the Lease among them, go on as usual.
type WatchProxy struct {
	server  *httptest.Server
	stalled atomic.Bool
}

// NewWatchProxy serves until the Env stops. It shows the API server's own certificate, which replicas trust.
func (e *Env) NewWatchProxy() (*WatchProxy, error) {
	apiServer, err := url.Parse(e.config.Host)
	if err != nil {
		return nil, err
	}
	dir := e.apiServer.CertDir
	certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, "apiserver.crt"), filepath.Join(dir, "apiserver.key"))
	if err != nil {
		return nil, err
	}
	// The proxy has no credentials of its own, so a replica keeps its token's identity.
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(e.config))
	if err != nil {
		return nil, err
	}

	p := &WatchProxy{}
	proxy := httputil.NewSingleHostReverseProxy(apiServer)
	proxy.Transport = transport
	// A replica that is killed hangs up, which is not worth a log line.
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.Request.URL.Query().Get("watch") == "true" {
			response.Body = watchBody{ReadCloser: response.Body, ctx: response.Request.Context(), stalled: &p.stalled}
		}
		return nil
	}
	p.server = httptest.NewUnstartedServer(proxy)
	p.server.EnableHTTP2, p.server.TLS = true, &tls.Config{Certificates: []tls.Certificate{certificate}}
	p.server.StartTLS()
	e.onStop(func(context.Context) error {
		p.server.Close()
		return nil
	})
	return p, nil
}

// Arg is the argument that makes a replica use the proxy.
func (p *WatchProxy) Arg() string { return "--master=" + p.server.URL }

// Stall holds back the events of every watch, open or new, and keeps the connections up.
func (p *WatchProxy) Stall() { p.stalled.Store(true) }

// Resume delivers what was held back.
func (p *WatchProxy) Resume() { p.stalled.Store(false) }

type watchBody struct {
	io.ReadCloser
	ctx     context.Context
	stalled *atomic.Bool
}

// Read waits after it has read, because the stall may have begun while it waited for an event.
func (b watchBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	for b.stalled.Load() {
		if stopped := Sleep(b.ctx, 20*time.Millisecond); stopped != nil {
			return 0, stopped
		}
	}
	return n, err
}
