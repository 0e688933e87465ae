package emulator

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Latency is how long the API takes.
type Latency struct {
	Base      time.Duration // before each call is handled
	PerItem   time.Duration // for each listed item, after the page is read
	Operation time.Duration // from a write's acceptance to its effect
	CreateVM  time.Duration // for which a managed group's new member has no VM
	BootVM    time.Duration // for which a new VM is PROVISIONING and then STAGING
	DeleteVM  time.Duration // for which a managed group's member is DELETING

	// Realistic adds to each of the above a random time such as real projects see.
	Realistic bool
	// Seed fixes those times. The nth call of a method on a resource always takes
	// as long, whatever other calls are made beside it.
	Seed uint64
}

// RealisticLatency has operations of 5 to 60 s, pages of 0.3 to 3 s, and VMs that
// take 10 to 40 s to boot.
func RealisticLatency(seed uint64) Latency { return Latency{Realistic: true, Seed: seed} }

// span is a range of durations, from which one is drawn evenly.
type span struct{ least, most time.Duration }

func (s span) draw(r *rand.Rand) time.Duration {
	return s.least + time.Duration(r.Int64N(int64(s.most-s.least)+1))
}

var (
	callSpan      = span{50 * time.Millisecond, 300 * time.Millisecond}
	pageSpan      = span{300 * time.Millisecond, 3 * time.Second}
	operationSpan = span{5 * time.Second, time.Minute}
	createSpan    = span{2 * time.Second, 10 * time.Second}
	bootSpan      = span{10 * time.Second, 40 * time.Second}
	deleteSpan    = span{20 * time.Second, time.Minute}
)

// quickOperation is the longest operation whose first reply can say DONE.
const quickOperation = time.Second

// typicalOperation follows recorded traffic. A method that was not recorded is
// taken to be like a forwarding rule's.
func typicalOperation(method string) time.Duration {
	api, _, _ := strings.Cut(method, ".")
	switch {
	case api == "healthChecks" || api == "httpHealthChecks" || api == "regionHealthChecks":
		return 800 * time.Millisecond
	case method == "regionBackendServices.delete":
		return 12500 * time.Millisecond
	case api == "regionBackendServices":
		return 17800 * time.Millisecond
	case method == "forwardingRules.delete":
		return 11800 * time.Millisecond
	case method == "forwardingRules.setTarget":
		return 9900 * time.Millisecond
	default:
		return 10800 * time.Millisecond
	}
}

// timing draws the duration of everything. Callers hold the emulator's lock.
type timing struct {
	Latency
	draws map[uint64]uint64 // how many each subject has had, by its hash
}

func newTiming(latency Latency) timing { return timing{latency, map[uint64]uint64{}} }

// SetLatency applies to calls and operations that start from now on.
func (e *Emulator) SetLatency(latency Latency) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.timing = newTiming(latency)
}

// random returns the source for the next draw about a subject.
func (t timing) random(subject ...string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(strings.Join(subject, " ")))
	id := hash.Sum64()
	t.draws[id]++
	return rand.New(rand.NewPCG(t.Seed^id, t.draws[id]))
}

// extra returns the realistic part of a duration.
func (t timing) extra(s span, subject ...string) time.Duration {
	if !t.Realistic {
		return 0
	}
	return s.draw(t.random(subject...))
}

// ofCall returns the delays before a call is handled and after. A page is read
// early, so that it is out of date when it arrives.
func (t timing) ofCall(c *call) (before, after time.Duration) {
	where := c.key.place.path()
	if slices.Contains(c.route.parameters, "pageToken") {
		page := t.extra(pageSpan, c.route.id, where)
		return t.Base + page/4, page - page/4
	}
	return t.Base + t.extra(callSpan, c.route.id, where), 0
}

// ofOperation returns how long a write takes, and whether its reply waits for
// that. Three in four take from half to twice what is typical of their method.
func (t timing) ofOperation(c *call) (d time.Duration, replyWaits bool) {
	if !t.Realistic {
		return t.Operation, false
	}
	r, typical := t.random("operation", c.route.id, c.key.path()), typicalOperation(c.route.id)
	s := span{typical / 2, typical * 2}
	if typical > quickOperation {
		s.least = max(s.least, operationSpan.least)
	}
	if r.IntN(4) == 0 {
		s = operationSpan
	}
	return t.Operation + s.draw(r), r.IntN(2) == 0
}

func (t timing) ofCreate(group key) time.Duration {
	return t.CreateVM + t.extra(createSpan, "create", group.path())
}

func (t timing) ofBoot(vm key) time.Duration { return t.BootVM + t.extra(bootSpan, "boot", vm.path()) }

func (t timing) ofDelete(group key) time.Duration {
	return t.DeleteVM + t.extra(deleteSpan, "delete", group.path())
}
