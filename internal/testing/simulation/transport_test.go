package simulation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

var (
	errDropped     = errors.New("the connection was dropped")
	inZoneOrRegion = regexp.MustCompile(`/(zones|regions)/[^/]+/`)
)

// call is a request to GCE.
type call struct {
	*http.Request
	body  []byte
	began time.Time
}

// quota is one of GCE's rate quotas.
type quota struct {
	project             string
	global, write, wait bool
}

func (c call) isWrite() bool {
	verb := path.Base(c.URL.Path)
	return c.Method != http.MethodGet && !c.toPubSub() && verb != "wait" && !strings.HasPrefix(verb, "list")
}

func (c call) toPubSub() bool { return strings.Contains(c.URL.Path, "/subscriptions/") }

func (c call) quota() quota {
	global := !inZoneOrRegion.MatchString(c.URL.Path)
	_, inProject, _ := strings.Cut(c.URL.Path, "/projects/")
	project, _, _ := strings.Cut(inProject, "/")
	return quota{project, global, c.isWrite(), global && strings.Contains(c.URL.Path, "/operations/")}
}

// RoundTrip calls the emulator's handler directly, which costs far less than a connection.
func (p *process) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(cmp.Or[io.ReadCloser](r.Body, http.NoBody))
	if err != nil {
		return nil, err
	}
	c := call{r, body, time.Now()}
	if !p.sending(c) {
		return nil, errDropped
	}
	reply := p.w.serve(c)
	p.w.locked(func() { p.received(c, reply) })
	if reply == nil {
		return nil, cmp.Or(r.Context().Err(), errDropped)
	}
	return reply.Result(), nil
}

// serve returns nil if no reply is sent.
func (w *world) serve(c call) (reply *httptest.ResponseRecorder) {
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // A panic's value is not wrapped.
			reply = nil
		} else if cause != nil {
			panic(cause)
		}
	}()
	r := c.Clone(c.Context())
	r.Body = io.NopCloser(bytes.NewReader(c.body))
	r.Header.Set("Authorization", "Bearer "+emulator.Token)
	reply = httptest.NewRecorder()
	w.GCE.ServeHTTP(reply, r)
	return reply
}

// hideNew takes from a list what was made just before it. It needs mu.
func (w *world) hideNew(c call, body *bytes.Buffer) {
	var page map[string]json.RawMessage
	var items []json.RawMessage
	if json.Unmarshal(body.Bytes(), &page) != nil || json.Unmarshal(page["items"], &items) != nil {
		return
	}
	page["items"], _ = json.Marshal(slices.DeleteFunc(items, func(item json.RawMessage) bool {
		var resource struct{ Name string }
		_ = json.Unmarshal(item, &resource)
		id := placedPath(c.URL.Path + "/" + resource.Name)
		if c.began.Sub(w.born[id]) > listLag {
			return false
		}
		w.noteLocked("    a list lacks %s", id)
		if m := w.machines[resource.Name]; m != nil {
			m.unlisted = time.Now()
		}
		return true
	}))
	body.Reset()
	_ = json.NewEncoder(body).Encode(page)
}
