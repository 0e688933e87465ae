package emulator

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"math"
	"reflect"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
)

const (
	maxPageSize = 500
	newestFirst = "creationTimestamp desc"
)

// page has the shape that all of the SDK's list types share.
type page[T any] struct {
	Kind          string                       `json:"kind,omitempty"`
	ID            string                       `json:"id,omitempty"`
	Items         []*T                         `json:"items,omitempty"`
	NextPageToken string                       `json:"nextPageToken,omitempty"`
	SelfLink      string                       `json:"selfLink,omitempty"`
	Warning       *compute.InstanceListWarning `json:"warning,omitempty"`
}

func listRoute[T any](r route) route {
	r.parameters = []string{"filter", "maxResults", "orderBy", "pageToken"}
	return r.reads(reflect.TypeFor[page[T]]())
}

type listQuery struct {
	filter  filter
	orderBy string
	size    int
	// after is the sort key of the last item served, so a resource that exists
	// throughout a listing appears once, whatever else comes and goes.
	after string
	// identity ties a page token to the list that issued it.
	identity string
}

func parseListQuery[T any](c *call) (listQuery, error) {
	text := c.query.Get("filter")
	q := listQuery{orderBy: c.query.Get("orderBy"), size: maxPageSize}
	q.identity = c.key.path() + q.orderBy + text
	switch {
	case q.orderBy != "" && text != "":
		return q, invalid("orderBy", q.orderBy, "Specifying both a list filter and sort order is not currently supported.")
	case q.orderBy != "" && q.orderBy != "name" && q.orderBy != newestFirst:
		return q, invalid("orderBy", q.orderBy, "Only name and "+newestFirst+" are supported.")
	}
	if size := c.query.Get("maxResults"); size != "" {
		n, err := strconv.ParseUint(size, 10, 32)
		if err != nil {
			return q, invalid("maxResults", size, "Must be an unsigned integer.")
		}
		if n > 0 && n < maxPageSize {
			q.size = int(n)
		}
	}
	if token := c.query.Get("pageToken"); token != "" {
		raw, _ := base64.RawURLEncoding.DecodeString(token)
		_, q.after, _ = strings.Cut(string(raw), ":")
		if token != q.token(q.after) {
			return q, invalid("pageToken", token, "Supplied page token is not valid for this request.")
		}
	}
	var err error
	q.filter, err = parseFilter(text, reflect.TypeFor[T]())
	return q, err
}

func (q listQuery) token(after string) string {
	sum := crc32.ChecksumIEEE([]byte(q.identity + after))
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%x:%s", sum, after))
}

// selectPage may reorder records, which come sorted by name.
func selectPage[T any](q listQuery, records []*record[T]) (items []*record[T], token string, discarded int) {
	sortKey := func(r *record[T]) string { return r.name }
	if q.orderBy == newestFirst {
		keys := map[*record[T]]string{}
		for _, r := range records {
			// An operation has no such time, and goes by its serial alone.
			created, _ := time.Parse(time.RFC3339, field(r.value, "CreationTimestamp").String())
			keys[r] = fmt.Sprint(math.MaxInt64-max(created.UnixMilli(), 0), math.MaxUint64-r.serial)
		}
		sortKey = func(r *record[T]) string { return keys[r] }
		sort.Slice(records, func(i, j int) bool { return keys[records[i]] < keys[records[j]] })
	}
	start := sort.Search(len(records), func(i int) bool { return sortKey(records[i]) > q.after })
	for _, r := range records[start:] {
		switch {
		case q.filter.matches != nil && !q.filter.matches(reflect.ValueOf(r.value).Elem()):
			discarded++
		case len(items) == q.size:
			return items, q.token(sortKey(items[len(items)-1])), discarded
		default:
			items = append(items, r)
		}
	}
	return items, "", discarded
}

func listPage[T any](e *Emulator, c *call, q listQuery, kind string, records []*record[T]) ([]byte, error) {
	items, token, discarded := selectPage(q, records)
	if err := e.chargeFilter(c.key.place, discarded); err != nil {
		return nil, err
	}
	path := strings.TrimPrefix(c.path, apiPath)
	head := page[T]{Kind: kind, ID: path, SelfLink: LinkPrefix + path, NextPageToken: token}
	if c.route.id == "networkEndpointGroups.listNetworkEndpoints" {
		head.SelfLink = "" // It is the one list without.
	}
	if c.fault.EmptyPage {
		items, head.NextPageToken = nil, q.token(q.after)
	}
	if c.fault.Partial {
		items = items[:len(items)/2]
	}
	if c.answers.HarmlessListWarnings {
		head.Warning = &compute.InstanceListWarning{Code: "DEPRECATED_TYPE_USED", Message: "This type is deprecated."}
	}
	if code := c.fault.warning(); code != "" {
		head.Warning = &compute.InstanceListWarning{Code: code, Message: "The emulator injected this warning."}
	}
	c.items = len(items)
	return renderPage(render(&head, c.mask), "items", items, c.mask), nil
}

// renderPage splices the items' memoised JSON into a page's body, as the field name.
func renderPage[T any](body []byte, name string, items []*record[T], m mask) []byte {
	itemMask, wanted := m.selects(name)
	if !wanted || len(items) == 0 {
		return body
	}
	maskID := itemMask.String()
	parts := make([][]byte, len(items))
	for i, r := range items {
		parts[i] = r.render(itemMask, maskID)
	}
	end := []byte("]}")
	if string(body) != "{}" {
		end = slices.Concat([]byte("],"), body[1:])
	}
	parts[0] = slices.Concat([]byte(`{"`+name+`":[`), parts[0])
	parts[len(parts)-1] = slices.Concat(parts[len(parts)-1], end)
	return bytes.Join(parts, []byte(","))
}
