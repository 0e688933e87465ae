package gce

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
)

// NewReadOnly returns a Client whose transport refuses every request that is not a read.
func NewReadOnly(ctx context.Context, opts Options) (*Client, error) {
	httpClient, err := opts.httpClient()
	if err != nil {
		return nil, err
	}
	guarded := *httpClient
	guarded.Transport = readsOnly{cmp.Or(guarded.Transport, http.DefaultTransport)}
	opts.HTTPClient = &guarded
	return New(ctx, opts)
}

type readsOnly struct{ next http.RoundTripper }

func (t readsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if isRead(request) {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, &failure{ErrForbidden, fmt.Sprintf("a read-only client does not send %s %s", request.Method, request.URL.Path)}
}

// isRead reports whether a request only reads. Google takes a few reads by POST. A resource cannot be mistaken
// for one of them, because its name cannot contain capitals.
func isRead(request *http.Request) bool {
	last := path.Base(request.URL.Path)
	readsByPost := last == "listInstances" || last == "listManagedInstances" || last == "listNetworkEndpoints" ||
		last == "getHealth" || strings.HasSuffix(last, ":testIamPermissions")
	return request.Method == http.MethodGet || (request.Method == http.MethodPost && readsByPost)
}
