package loadbalancers

import (
	"fmt"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// insertPoll is how often we read a part whose insert somebody else is waiting for.
const insertPoll = 3 * time.Second

// unfinished reports whether a part is listed although its insert, such as an
// earlier leader's, is still running. Only those that hold an IP show it, and only
// for them does it matter: to rely on such an address could lose the IP.
func unfinished(resource gce.Resource) bool {
	switch r := resource.(type) {
	case *gce.Address:
		return r.Reserving
	case *gce.ForwardingRule:
		return r.IP == ""
	default:
		return false
	}
}

// awaitInsert ends a sync that met an unfinished part, and has a later one read it again.
func (j *job) awaitInsert(ref gce.Ref) error {
	if time.Since(j.memory.since) >= insertPoll {
		j.memory.since = time.Now()
	}
	j.queue.WakeAfter(j.item, insertPoll)
	if j.memory.impatient() {
		return problem{reasonFailed, fmt.Sprintf("GCE has been creating %s for over a minute", ref)}
	}
	return j.wait()
}
