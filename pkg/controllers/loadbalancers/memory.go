package loadbalancers

import (
	"sync"
	"time"
)

const (
	// patience is how long we wait for every host and zone before going on with those that there are.
	patience = time.Minute
	// holdTime spaces the attempts at a replacement that GCE refused, since each one drops traffic.
	holdTime = 10 * time.Minute
	// takeover is how long an operation that nobody waits for, such as an earlier leader's, may still be running.
	takeover = 20 * time.Second
	// passingFailures may go unreported: most only show that the cache was behind.
	passingFailures = 2
)

// anyAge takes whatever the cache has.
var anyAge time.Time

// memory is what an item's syncs pass on to each other. It spares calls and
// Events; losing it loses nothing else. An edit of the Service wipes it.
type memory struct {
	born time.Time
	// since is the earliest read that counts. looked means that nothing was written after it.
	since  time.Time
	looked bool
	// changing means that writes have begun and not yet reached their end.
	changing     bool
	waitingSince time.Time
	failures     int
	// ticket is our place in line at each owner of shared parts.
	tickets map[*owner]ticket
	// held is a refusal by GCE that we do not provoke again before heldUntil.
	held      problem
	heldUntil time.Time
	// lostIP is a published IP that GCE would not give back.
	lostIP string
	// protocolFixed means that GCE has refused to change a backend service's protocol under its rules.
	protocolFixed bool
	// published is the IP that we last put, or found, in the status.
	published string
	// outdated is the version of the Service that our last patch replaced.
	outdated string
}

func (m *memory) impatient() bool {
	return !m.waitingSince.IsZero() && time.Since(m.waitingSince) >= patience
}

// worthReporting counts a failure.
func (m *memory) worthReporting(err error) bool {
	m.failures++
	return m.failures > passingFailures || rejected(err) || isRefusal(err)
}

func (m *memory) converged() {
	*m = memory{born: m.born, since: m.since, published: m.published, outdated: m.outdated}
}

type memories struct {
	mu     sync.Mutex
	byItem map[item]*memory
}

func (m *memories) of(it item) *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byItem == nil {
		m.byItem = map[item]*memory{}
	}
	if m.byItem[it] == nil {
		m.byItem[it] = &memory{born: time.Now()}
	}
	return m.byItem[it]
}

func (m *memories) forget(it item) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byItem, it)
}
