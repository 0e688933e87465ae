package emulator

import (
	"fmt"
	"net/http"
	"regexp"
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
	project, used := k.project, 0
	for p, records := range s.records {
		if p.project == project {
			used += len(records)
		}
	}
	limit, limited := s.quotas[project]
	if !limited || limit < 0 || used < limit {
		return nil
	}
	metric := strings.ToUpper(wordStart.ReplaceAllString(s.collection, "_$0"))
	return quotaExceeded(metric, limit, "globally")
}

// checkAddressQuota counts the region's reserved external IPs, promoted ones included.
func (e *Emulator) checkAddressQuota(k key, address *compute.Address) error {
	limit, used := e.quota.limits.StaticAddresses, 0
	for _, r := range e.Addresses.store.records[k.place] {
		if r.value.AddressType == external {
			used++
		}
	}
	if address.AddressType != external || limit == 0 || used < limit {
		return nil
	}
	return quotaExceeded("STATIC_ADDRESSES", limit, "in region "+k.location)
}

func quotaExceeded(metric string, limit int, where string) error {
	return refuse(http.StatusForbidden, "quotaExceeded", "QUOTA_EXCEEDED",
		fmt.Sprintf("Quota '%s' exceeded.  Limit: %d.0 %s.", metric, limit, where))
}
