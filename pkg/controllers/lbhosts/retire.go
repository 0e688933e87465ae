package lbhosts

import (
	"cmp"
	"sync"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// landing is how long an operation that nobody waits for may still be running.
const landing = 20 * time.Second

// landings holds by when each zone's group has all the members that were asked for.
type landings struct {
	// inherited allows for an earlier leader's operations.
	inherited time.Time
	mu        sync.Mutex
	byZone    map[string]time.Time
}

func newLandings(rehearsal bool) *landings {
	l := &landings{byZone: map[string]time.Time{}}
	if !rehearsal {
		l.inherited = time.Now().Add(landing)
	}
	return l
}

func (l *landings) expect(zone string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byZone[zone] = time.Now().Add(landing)
}

func (l *landings) by(zone string) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(l.byZone[zone], l.inherited)
}

// retire stops following the group of a zone without hosts, once no member can still arrive.
func (c *Controller) retire(view *gcecache.View, group gcecache.Answer[*gce.InstanceGroup]) error {
	if group.State == gcecache.Absent || !group.AsOf.Before(c.landings.by(group.Value.Zone)) {
		view.Unfollow()
		return nil
	}
	if landed := c.landings.by(group.Value.Zone); time.Now().Before(landed) {
		c.queue.WakeAfter(item{partGroup, group.Value.Zone}, time.Until(landed))
	} else {
		view.Resource(group.Value.Ref(), landed)
	}
	return runner.ErrWaiting
}
