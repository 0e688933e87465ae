package emulator

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// NoQuota lifts a limit that SetQuota set.
const NoQuota = -1

// SetQuota limits how many of these resources the project may have. An insert
// past the limit is accepted, and its operation fails with QUOTA_EXCEEDED.
func (c Collection[T]) SetQuota(limit int) {
	defer c.lock()()
	c.store.quotas[c.project] = limit
}

var wordStart = regexp.MustCompile(`[A-Z]`)

// checkQuota refuses one more resource in a project that is at its limit.
func (s *store[T]) checkQuota(k key, v *T) error {
	if s.quota != nil {
		if err := s.quota(k, v); err != nil {
			return err
		}
	}
	if quota := s.projectQuota(k.project); quota != nil && quota.Usage >= quota.Limit {
		return quotaExceeded(quota.Metric, int(quota.Limit), "globally")
	}
	return nil
}

// projectQuota is nil if the kind has no limit.
func (s *store[T]) projectQuota(project string) *compute.Quota {
	limit, limited := s.quotas[project]
	if !limited || limit < 0 {
		return nil
	}
	quota := &compute.Quota{Metric: strings.ToUpper(wordStart.ReplaceAllString(s.collection, "_$0")), Limit: float64(limit)}
	for p, records := range s.records {
		if p.project == project {
			quota.Usage += float64(len(records))
		}
	}
	return quota
}

// projectQuotas are the limits that are set, of those that GCE shows on a project.
func (e *Emulator) projectQuotas(project string) []*compute.Quota {
	defer e.Routes.lock()()
	return slices.DeleteFunc([]*compute.Quota{
		e.ForwardingRules.store.projectQuota(project), e.TargetPools.store.projectQuota(project),
		e.BackendServices.store.projectQuota(project), e.HealthChecks.store.projectQuota(project),
		e.Firewalls.store.projectQuota(project), e.Routes.store.projectQuota(project),
	}, func(quota *compute.Quota) bool { return quota == nil })
}

// addressQuota counts the region's reserved external IPs, promoted ones included. It is nil if there is no limit.
func (e *Emulator) addressQuota(region place) *compute.Quota {
	if e.quota.limits.StaticAddresses == 0 {
		return nil
	}
	quota := &compute.Quota{Metric: "STATIC_ADDRESSES", Limit: float64(e.quota.limits.StaticAddresses)}
	for _, r := range e.Addresses.store.records[region] {
		if r.value.AddressType == external && !addressIsIPv6(r.value) {
			quota.Usage++
		}
	}
	return quota
}

func (e *Emulator) checkAddressQuota(k key, address *compute.Address) error {
	if quota := e.addressQuota(k.place); address.AddressType == external && !addressIsIPv6(address) && quota != nil && quota.Usage >= quota.Limit {
		return quotaExceeded(quota.Metric, int(quota.Limit), "in region "+k.location)
	}
	return nil
}

func quotaExceeded(metric string, limit int, where string) error {
	return refuse(http.StatusForbidden, "quotaExceeded", "QUOTA_EXCEEDED",
		fmt.Sprintf("Quota '%s' exceeded.  Limit: %d.0 %s.", metric, limit, where))
}
