package catchup

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

// Watches can end the watch requests that go through its transports.
type Watches struct {
	mu   sync.Mutex
	open map[*watchBody]struct{}
}

// Wrap is a wrapper for rest.Config.
func (w *Watches) Wrap(next http.RoundTripper) http.RoundTripper { return &watchTransport{w, next} }

// EndAll ends the open watches. Each informer then opens a new one, from where it had got to.
func (w *Watches) EndAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for body := range w.open {
		body.ended.Store(true)
		body.cancel()
	}
}

type watchTransport struct {
	watches *Watches
	next    http.RoundTripper
}

func (t *watchTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("watch") != "true" {
		return t.next.RoundTrip(request)
	}
	ctx, cancel := context.WithCancel(request.Context())
	body := t.watches.add(cancel)
	reply, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		body.forget()
		return nil, err
	}
	body.ReadCloser, reply.Body = reply.Body, body
	return reply, nil
}

// WrappedRoundTripper lets client-go reach the transport below, to close its connections.
func (t *watchTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (w *Watches) add(cancel func()) *watchBody {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open == nil {
		w.open = map[*watchBody]struct{}{}
	}
	body := &watchBody{watches: w, cancel: cancel}
	w.open[body] = struct{}{}
	return body
}

type watchBody struct {
	io.ReadCloser
	watches *Watches
	cancel  func()
	ended   atomic.Bool
}

// Read makes a watch that we have ended look like one that the server has. After an
// error, an informer would back off and then read all its objects again.
func (b *watchBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && b.ended.Load() {
		err = io.EOF
	}
	return n, err
}

func (b *watchBody) Close() error {
	defer b.forget()
	return b.ReadCloser.Close()
}

func (b *watchBody) forget() {
	b.cancel()
	b.watches.mu.Lock()
	defer b.watches.mu.Unlock()
	delete(b.watches.open, b)
}
