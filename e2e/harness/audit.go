package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

// Request is one request of the reconciler, as the API server's audit log has it.
type Request struct {
	Account  string // a ServiceAccount of kube-system
	Verb     string
	Resource string // with any subresource, as in "nodes/status"
	Name     string
	Code     int
}

func (r Request) String() string {
	return fmt.Sprintf("%s: %s %s %s (%d)", r.Account, r.Verb, r.Resource, r.Name, r.Code)
}

func (r Request) changesCluster() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, r.Verb) && r.Resource != "leases" && !strings.HasSuffix(r.Resource, "reviews")
}

// APIWrites returns the writes that the replicas have tried since the Env
// began, oldest first. Those to the Lease do not count, nor do token and access reviews.
func (e *Env) APIWrites() ([]Request, error) {
	requests, err := e.APIRequests()
	return slices.DeleteFunc(requests, func(r Request) bool { return !r.changesCluster() }), err
}

// APIRequests returns the replicas' finished requests since the Env began.
func (e *Env) APIRequests() ([]Request, error) {
	events, err := e.auditEvents()
	var requests []Request
	for _, event := range events {
		requests = append(requests, requestOf(event))
	}
	return requests, err
}

func (e *Env) auditEvents() ([]*auditv1.Event, error) {
	log, err := readFrom(e.auditLog, e.auditStart)
	if err != nil {
		return nil, err
	}
	var events []*auditv1.Event
	// The API server may be in the middle of the last line.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event auditv1.Event
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		events = append(events, &event)
	}
	return events, nil
}

func requestOf(event *auditv1.Event) Request {
	r := Request{Account: strings.TrimPrefix(event.User.Username, "system:serviceaccount:kube-system:"), Verb: event.Verb, Resource: event.RequestURI}
	if ref := event.ObjectRef; ref != nil {
		r.Resource, r.Name = path.Join(ref.Resource, ref.Subresource), ref.Name
	}
	if event.ResponseStatus != nil {
		r.Code = int(event.ResponseStatus.Code)
	}
	return r
}

// checkRBAC fails if a ready API server refused the replicas anything, even
// something that they shrugged off.
func (e *Env) checkRBAC() error {
	events, err := e.auditEvents()
	if err != nil {
		return err
	}
	refused := slices.DeleteFunc(events, func(event *auditv1.Event) bool {
		// The roles of distributions and of earlier releases may not allow this, and a standby then polls.
		optional := event.Verb == "watch" && event.ObjectRef != nil && event.ObjectRef.Resource == "leases"
		return requestOf(event).Code != http.StatusForbidden || optional || e.wasBooting(event.RequestReceivedTimestamp.Time)
	})
	if len(refused) > 0 {
		return fmt.Errorf("RBAC refused %d requests, first %v", len(refused), requestOf(refused[0]))
	}
	return nil
}

func readFrom(name string, offset int64) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	return io.ReadAll(f)
}
