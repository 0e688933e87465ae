// Package gce is the only caller of the Compute Engine API. It pages lists,
// masks fields, awaits operations, keeps to a call budget and sorts errors into
// kinds. Its values are trimmed, and nobody may modify one.
package gce

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"golang.org/x/oauth2"
	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/option"
	"k8s.io/apimachinery/pkg/util/cache"
)

// Options configure a Client.
type Options struct {
	// HTTPClient must authorise its requests. If nil, one is built on TokenSource.
	HTTPClient  *http.Client
	TokenSource oauth2.TokenSource
	// Endpoint ends in /compute/v1/. Empty means Google's.
	Endpoint  string
	UserAgent string
	// Budgets holds calls a minute. A bucket left out gets DefaultBudget.
	Budgets map[Bucket]int
	// FilterLocally lists without a filter, for projects so large that filters
	// exhaust their own quota.
	FilterLocally bool
	Log           *zap.Logger
	Metrics       prometheus.Registerer
	// PubSubEmulatorHost, as host:port, is called in place of Pub/Sub.
	PubSubEmulatorHost string
}

// Client calls Compute Engine. It is safe for concurrent use.
type Client struct {
	api        *compute.Service
	projects   *cloudresourcemanager.ProjectsService
	budgets    *budgets
	filtering  filtering
	memberSets *memberSets
	inserting  *inserting
	log        *zap.Logger
	metrics    *metrics

	knownEndpoints *knownEndpoints
	operations     *operationWatch
	// ownOperations holds the names of the operations that we have started lately.
	ownOperations *cache.Expiring
	subscriptions *subscriptions
}

// New returns a Client. It makes no call.
func New(ctx context.Context, opts Options) (*Client, error) {
	httpClient, err := opts.httpClient()
	if err != nil {
		return nil, err
	}
	// The SDK's own log is discarded because it would print whole requests.
	transport, noLog := option.WithHTTPClient(withBoundedReplies(httpClient)), option.WithLogger(slog.New(slog.DiscardHandler))
	api, err := compute.NewService(ctx, transport, noLog, option.WithEndpoint(opts.Endpoint))
	if err != nil {
		return nil, fmt.Errorf("creating the Compute client: %w", err)
	}
	managerEndpoint := option.WithEndpoint(siblingEndpoint(opts.Endpoint, "cloudresourcemanager"))
	manager, err := cloudresourcemanager.NewService(ctx, transport, noLog, managerEndpoint)
	if err != nil {
		return nil, fmt.Errorf("creating the Resource Manager client: %w", err)
	}
	subscriptions, err := newSubscriptions(ctx, opts, httpClient)
	if err != nil {
		return nil, err
	}
	// GCE compresses only for agents that have "gzip" in their name.
	api.UserAgent = strings.TrimSpace(opts.UserAgent + " (gzip)")

	if opts.Log == nil {
		opts.Log = zap.NewNop()
	}
	return &Client{
		api:        api,
		projects:   manager.Projects,
		budgets:    newBudgets(opts.Budgets),
		filtering:  filtering{alwaysLocal: opts.FilterLocally},
		memberSets: newMemberSets(),
		inserting:  &inserting{byRef: map[Ref]int{}},
		log:        opts.Log,
		metrics:    newMetrics(opts.Metrics),

		knownEndpoints: newKnownEndpoints(),
		operations:     &operationWatch{byScope: map[Scope]*watchedScope{}},
		ownOperations:  cache.NewExpiring(),
		subscriptions:  subscriptions,
	}, nil
}

func (o Options) httpClient() (*http.Client, error) {
	switch {
	case o.HTTPClient != nil:
		return o.HTTPClient, nil
	case o.TokenSource != nil:
		return authorizedClient(o.TokenSource), nil
	default:
		return nil, errors.New("a Compute client needs an HTTP client or a token source")
	}
}

func authorizedClient(tokens oauth2.TokenSource) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// Without HTTP/2, the default of two would reconnect for most parallel calls.
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	// Pings find a dead connection, which would otherwise time out call after call.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: callTimeout / 2}
	return &http.Client{Transport: &oauth2.Transport{Source: tokens, Base: transport}}
}

// siblingEndpoint returns the address of another API that goes with a Compute endpoint. Google names its hosts after
// their APIs, in every universe and behind Private Service Connect. Any other host is taken for a proxy that serves both.
func siblingEndpoint(computeEndpoint, api string) string {
	endpoint, err := url.Parse(strings.TrimSuffix(computeEndpoint, "compute/v1/"))
	if err != nil || endpoint.Host == "" || endpoint.Host == "www.googleapis.com" {
		return ""
	}
	if rest, named := strings.CutPrefix(endpoint.Host, "compute"); named && strings.IndexAny(rest, ".-") == 0 {
		endpoint.Host = api + rest
	}
	return endpoint.String()
}
