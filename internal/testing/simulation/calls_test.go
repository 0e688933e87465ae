package simulation

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// leastPause is half of the documented pause, which runs from the first of several refusals.
const leastPause = 500 * time.Millisecond

// sending checks a call, and reports whether it leaves the process.
func (p *process) sending(c call) bool {
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	if p.began.IsZero() {
		p.w.violated(6, "a standby sent %s %s", c.Method, c.URL.Path)
	}
	if p.dead() {
		if c.isWrite() && c.began.After(p.died) {
			p.w.violated(6, "a former leader sent %s %s", c.Method, c.URL.Path)
		}
		return false
	}
	if c.toPubSub() {
		return true
	}
	p.acting = true
	p.checkPause(c)
	if c.isWrite() {
		p.checkRepeatable(c)
		p.w.checkPlace(c)
		p.w.checkTargetTags(c)
		p.w.checkMemberRemoval(c)
		p.w.checkEndpointRemoval(c)
		p.w.checkShrinking(c)
	}
	return true
}

func (p *process) received(c call, reply *httptest.ResponseRecorder) {
	switch {
	case reply == nil:
		if id := c.URL.Query().Get("requestId"); p.attempts[id] == 1 {
			p.unanswered[c.identity()] = id
		}
	case reply.Code == http.StatusOK:
		if c.Method == http.MethodGet && c.began.Before(p.w.faults.laggingUntil) {
			p.w.hideNew(c, reply.Body)
		}
		if strings.Contains(c.URL.Path, "/operations") {
			p.w.noteSuccess(reply.Body.Bytes())
		}
	case bytes.Contains(reply.Body.Bytes(), []byte(`"rateLimitExceeded"`)):
		p.throttled[c.quota()] = span{c.began, time.Now()}
	case reply.Code == http.StatusForbidden && bytes.Contains(reply.Body.Bytes(), []byte("Required 'compute.")):
		p.w.T.Errorf("deploy/iam-role.yaml does not allow %s %s: %s", c.Method, c.URL.Path, reply.Body)
	}
}

func (c call) identity() string { return c.Method + c.URL.Path + string(c.body) }

func (p *process) checkPause(c call) {
	refused := p.throttled[c.quota()]
	refilled := c.began.Truncate(time.Minute).After(refused.from)
	if c.began.After(refused.to) && c.began.Sub(refused.from) < leastPause && !refilled {
		p.w.violated(7, "%s %s came %s after its quota was throttled", c.Method, c.URL.Path, c.began.Sub(refused.to))
	}
}

func (p *process) checkRepeatable(c call) {
	id := c.URL.Query().Get("requestId")
	if first, repeated := p.unanswered[c.identity()]; id == "" || (repeated && id != first) {
		p.w.violated(6, "%s %s has the requestId %q, and an unanswered attempt had %q", c.Method, c.URL.Path, id, first)
	}
	delete(p.unanswered, c.identity())
	p.attempts[id]++
}

func (w *world) checkTargetTags(c call) {
	if !strings.Contains(c.URL.Path, "/firewalls") || c.Method == http.MethodDelete {
		return
	}
	var rule struct{ TargetTags []string }
	_ = json.Unmarshal(c.body, &rule)
	keepsTags := c.Method == http.MethodPatch && !bytes.Contains(c.body, []byte(`"targetTags"`))
	if len(rule.TargetTags) == 0 && !keepsTags {
		w.violated(3, "%s %s has no target tags: %s", c.Method, c.URL.Path, c.body)
	}
}

// shortPath returns a resource's collection and name.
func shortPath(link string) string { return path.Base(path.Dir(link)) + "/" + path.Base(link) }

// partID is shortPath, but tells a regional health check from the global one of the same name.
func partID(link string) string {
	if strings.Contains(link, "regions/") {
		return strings.Replace(shortPath(link), "healthChecks/", "regionHealthChecks/", 1)
	}
	return shortPath(link)
}

// placedPath puts the zone, the region or "global" before shortPath.
func placedPath(link string) string {
	return path.Base(path.Dir(path.Dir(link))) + "/" + shortPath(link)
}

func (w *world) onAcceptedWrite(write emulator.Write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := shortPath(write.Path)
	w.noteLocked("    %s %s", write.Method, strings.SplitN(write.Path, "/", 3)[2])
	if w.decoys[id] {
		w.violated(4, "%s of %s, which is somebody else's", write.Method, id)
	}
	w.checkNothingGoes(write)
	w.checkRuleRemoval(write)
	w.noteProgress(write)
	switch path.Ext(write.Method) {
	case ".insert":
		if !w.repeatsRoute(id) {
			w.born[placedPath(write.Path)] = time.Now().Add(time.Second)
		}
	case ".delete":
		w.checkRouteRemoval(path.Base(id))
		w.checkPartRemoval(id)
	}
	w.checkIPs()
	w.countWrite()
}

// repeatsRoute reports whether an insert is of a route that an earlier one has made. Its operation
// will fail, so it must not make lagging lists leave the route out again.
func (w *world) repeatsRoute(id string) bool {
	route := w.routeTable().Get("", path.Base(id))
	if route == nil {
		return false
	}
	created, err := time.Parse(time.RFC3339, route.CreationTimestamp)
	return err == nil && time.Since(created) > time.Second
}
