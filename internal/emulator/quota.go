package emulator

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Quotas are limits for each minute of the clock, for each project and, unless
// global, each region. Zero is no limit.
type Quotas struct {
	RegionReads, RegionWrites int // zonal and regional calls
	GlobalReads, GlobalWrites int
	// FilterOverhead is in units of 10,000 resources that one call's filter
	// discards. GCE allows 75.
	FilterOverhead int
	// StaticAddresses is not a rate. It is how many external addresses a region
	// may have, which in a small project is about 8.
	StaticAddresses int
}

const discardsPerUnit = 10_000

type bucket struct{ project, region, metric string }

type quotaMeter struct {
	limits Quotas
	minute time.Time
	used   map[bucket]int
}

// SetQuotas changes the limits. What this minute has used stays used.
func (e *Emulator) SetQuotas(quotas Quotas) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.quota.limits = quotas
}

// spend reports whether cost fitted in what is left of this minute.
func (q *quotaMeter) spend(b bucket, cost, limit int) bool {
	if minute := time.Now().Truncate(time.Minute); !minute.Equal(q.minute) {
		q.minute, q.used = minute, map[bucket]int{}
	}
	if limit > 0 && q.used[b]+cost > limit {
		return false
	}
	q.used[b] += cost
	return true
}

func (q Quotas) callBucket(c *call) (b bucket, limit int) {
	b = bucket{project: c.key.project, region: c.key.region()}
	switch write := c.route.class == writeCall; {
	case b.region == globalLocation && write:
		b.metric, limit = "global_writes", q.GlobalWrites
	case b.region == globalLocation:
		b.metric, limit = "global_reads", q.GlobalReads
	case write:
		b.metric, limit = "writes_per_region", q.RegionWrites
	default:
		b.metric, limit = "reads_per_region", q.RegionReads
	}
	return b, limit
}

func filterBucket(p place) bucket {
	if p.region() == globalLocation {
		return bucket{p.project, globalLocation, "filtered_list_cost_overhead"}
	}
	return bucket{p.project, p.region(), "filtered_list_cost_overhead_per_region"}
}

func (e *Emulator) chargeCall(c *call) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if b, limit := e.quota.limits.callBucket(c); c.fault.Throttle || !e.quota.spend(b, 1, limit) {
		return e.throttled(b)
	}
	return nil
}

func (e *Emulator) chargeFilter(p place, discarded int) error {
	units := (discarded - 1) / discardsPerUnit
	e.mu.Lock()
	defer e.mu.Unlock()
	if b := filterBucket(p); units > 0 && !e.quota.spend(b, units, e.quota.limits.FilterOverhead) {
		return e.throttled(b)
	}
	return nil
}

const throttledReason = "rateLimitExceeded"

func (e *Emulator) throttled(b bucket) error {
	number := strconv.FormatUint(e.cfg.ProjectNumber(b.project), 10)
	refusal := refuse(http.StatusForbidden, throttledReason, "RATE_LIMIT_EXCEEDED", fmt.Sprintf(
		"Quota exceeded for quota metric '%[1]s' and limit '%[1]s per minute' of service 'compute.googleapis.com' for consumer 'project_number:%s'.",
		b.metric, number))
	refusal.domain = "usageLimits"
	refusal.details = []errorInfo{{
		Type: "type.googleapis.com/google.rpc.ErrorInfo", Reason: "RATE_LIMIT_EXCEEDED", Domain: "googleapis.com",
		Metadata: map[string]string{
			"consumer": "projects/" + number, "service": "compute.googleapis.com",
			"quota_metric": "compute.googleapis.com/" + b.metric, "quota_location": b.region,
		},
	}}
	return refusal
}
