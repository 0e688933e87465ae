package gce

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"google.golang.org/api/googleapi"
)

const (
	// PageSize is the number of items in a full page of a list.
	PageSize = 500
	// newestFirst is the only order of a list besides that by name. GCE refuses it together with a filter.
	newestFirst = "creationTimestamp desc"
	// maxPages turns a page token that never ends into an error.
	maxPages = 1000
	// localFilteringPeriod is how long we list without filters once the quota for filtered lists has run out.
	localFilteringPeriod = 10 * time.Minute
)

// Listing is the complete answer to a list.
type Listing[V any] struct {
	// Items holds the selected resources by name.
	Items map[string]V
	// Calls is the number of requests that it took.
	Calls int
}

// listCall is what the SDK's list calls have in common. P is the reply.
type listCall[C, P any] interface {
	Context(context.Context) C
	Fields(...googleapi.Field) C
	Filter(string) C
	MaxResults(int64) C
	PageToken(string) C
	Do(...googleapi.CallOption) (P, error)
}

// page is what the SDK's list replies have in common.
type page[T any] struct {
	items         []*T
	next, warning string
}

// pageFunc fetches one page.
type pageFunc[T any] func(ctx context.Context, filter, token string) (page[T], error)

// pages adapts an SDK list call. fields is the mask for each item.
func pages[C listCall[C, P], P, T any](newCall func() C, fields string, open func(P) page[T]) pageFunc[T] {
	return pagesOf(PageSize, newCall, fields, open)
}

func pagesOf[C listCall[C, P], P, T any](size int64, newCall func() C, fields string, open func(P) page[T]) pageFunc[T] {
	mask := googleapi.Field("items(" + fields + "),nextPageToken,warning")
	return func(ctx context.Context, filter, token string) (page[T], error) {
		call := newCall().Context(ctx).Fields(mask).MaxResults(size)
		if filter != "" {
			call = call.Filter(filter)
		}
		if token != "" {
			call = call.PageToken(token)
		}
		reply, err := call.Do()
		if err != nil {
			return page[T]{}, err
		}
		return open(reply), nil
	}
}

// keyed is a trimmed resource. Embedding a Key is enough to be one.
type keyed interface{ key() Key }

func (k Key) key() Key { return k }

// list returns every selected resource, trimmed, or an error.
func list[T any, V keyed](
	ctx context.Context, c *Client, method string, scope Scope, selector Selector, fetch pageFunc[T], trim func(Scope, *T) V,
) (Listing[V], error) {
	filters := selector.filters()
	if c.FiltersLocally() {
		filters = []string{""}
	}
	listing := Listing[V]{Items: map[string]V{}}
	for _, filter := range filters {
		calls, err := eachItem(ctx, c, method, scope, filter, fetch, func(item *T) {
			if value := trim(scope, item); selector.Matches(value.key().Name) {
				listing.Items[value.key().Name] = value
			}
		})
		if filter != "" && kindOf(err) == errFilterThrottled {
			c.log.Warn("The quota for filtered lists has run out; filtering locally for a while", zap.Duration("for", localFilteringPeriod))
			c.filtering.localUntil.Store(time.Now().Add(localFilteringPeriod).UnixNano())
			return list(ctx, c, method, scope, selector, fetch, trim)
		}
		if err != nil {
			return Listing[V]{}, err
		}
		listing.Calls += calls
	}
	return listing, nil
}

// eachItem walks all pages and returns their number. Only a missing token ends
// a list: a page may be empty with more to come.
func eachItem[T any](
	ctx context.Context, c *Client, method string, scope Scope, filter string, fetch pageFunc[T], visit func(*T),
) (_ int, err error) {
	defer c.metrics.legacy.observe(method, scope, time.Now(), &err)
	req := request{method: method, scope: scope, filtered: filter != ""}
	for calls, token := 1, ""; calls <= maxPages; calls++ {
		var current page[T]
		err := c.call(ctx, req, func(ctx context.Context) (err error) {
			current, err = fetch(ctx, filter, token)
			if err != nil {
				return err
			}
			return warningFailure(current.warning)
		})
		if err != nil {
			return calls, err
		}
		for _, item := range current.items {
			if item != nil {
				visit(item)
			}
		}
		token = current.next
		if token == "" {
			return calls, nil
		}
	}
	message := fmt.Sprintf("%s in %s did not end within %d pages", method, scope.Location(), maxPages)
	return maxPages, &failure{errIncomplete, message}
}

// warningFailure returns an error if a page with this warning may lack items. Only warnings that are known to be
// harmless give nil.
func warningFailure(code string) error {
	switch code {
	case "", "NO_RESULTS_ON_PAGE":
		return nil
	case "DEPRECATED_RESOURCE_USED", "DEPRECATED_TYPE_USED", "EXPERIMENTAL_TYPE_USED", "INJECTED_KERNELS_DEPRECATED",
		"FIELD_VALUE_OVERRIDEN", "DISK_SIZE_LARGER_THAN_IMAGE_SIZE", "RESOURCE_IN_USE_BY_OTHER_RESOURCE_WARNING",
		"NEXT_HOP_ADDRESS_NOT_ASSIGNED", "NEXT_HOP_CANNOT_IP_FORWARD", "NEXT_HOP_INSTANCE_HAS_NO_IPV6_INTERFACE",
		"NEXT_HOP_INSTANCE_NOT_FOUND", "NEXT_HOP_INSTANCE_NOT_ON_NETWORK", "NEXT_HOP_NOT_RUNNING":
		return nil
	case "LIST_OVERHEAD_QUOTA_EXCEED":
		return &failure{errFilterThrottled, "the quota for filtered lists has run out"}
	default:
		return &failure{errIncomplete, "the list may be incomplete: warning " + code}
	}
}

// filtering says where lists are filtered.
type filtering struct {
	alwaysLocal bool
	localUntil  atomic.Int64
}

// FiltersLocally reports whether lists are sent without a filter at present. If so, a list of a few names costs as
// many calls as a list of everything.
func (c *Client) FiltersLocally() bool {
	return c.filtering.alwaysLocal || time.Now().UnixNano() < c.filtering.localUntil.Load()
}
