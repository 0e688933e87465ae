package gcecache_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const (
	listOperations = "*Operations.list"
	waitOperation  = "*Operations.wait"
)

var address = &gce.Address{Key: pool.Key("address"), IPPool: gce.IPPool{Tier: gce.TierPremium}}

// seen is the part of an answer that operations bear on.
type seen struct {
	State           gcecache.State
	Writing, Unseen bool
}

var (
	absent, present = seen{State: gcecache.Absent}, seen{State: gcecache.Present}
	beingInserted   = seen{State: gcecache.Absent, Writing: true}
)

func (w *world) address() seen {
	answer := resource[*gce.Address](w, gce.KindAddress, address.Key)
	return seen{answer.State, answer.Writing, !answer.UnseenWrite.IsZero()}
}

// addressAfter lets time pass, in which it reads the address whenever it is woken, as a controller would.
func (w *world) addressAfter(d time.Duration) seen {
	last := w.address()
	for end := time.Now().Add(d); time.Now().Before(end); {
		pass(100 * time.Millisecond)
		if len(w.woken()) > 0 {
			last = w.address()
		}
	}
	return last
}

func (w *world) wantAddressAfter(d time.Duration, want seen) {
	w.Helper()
	equal(w, fmt.Sprint("address after ", d), w.addressAfter(d), want)
}

func (w *world) wantCalls(method string, least, most int) {
	w.Helper()
	if calls := w.Counts().Of(method, ""); calls < least || calls > most {
		w.Errorf("%d calls of %s, want %d to %d", calls, method, least, most)
	}
}

// slowWrites makes each operation take a minute, and hides what is being inserted.
func (w *world) slowWrites() {
	w.SetLatency(emulator.Latency{Operation: time.Minute})
	w.SetAnswers(emulator.Answers{HiddenUntilReady: true})
}

func (w *world) newClient() *gce.Client {
	client, err := gce.New(w.Context(), gce.Options{HTTPClient: w.Client(), Endpoint: emulator.Endpoint})
	w.must(err)
	return client
}

// predecessor sends a write from another client, which stops a second later.
func (w *world) predecessor(write func(context.Context, *gce.Client)) {
	ctx, cancel := context.WithTimeout(w.Context(), time.Second)
	defer cancel()
	write(ctx, w.newClient())
	pass(0)
	equal(w, "the predecessor's writes", w.Counts().Writes, 1)
	w.ResetCounts()
}

func insertAddress(ctx context.Context, c *gce.Client) { _, _ = c.Insert(ctx, address) }

func (w *world) failToInsertAddress() {
	w.Helper()
	if w.cache.Insert(w.Context(), address) == nil {
		w.Fatal("the insert succeeded")
	}
}

func TestAnOperationIsFollowedOnceItsWaitWorksAgain(t *testing.T) {
	run(t, func(w *world) {
		w.slowWrites()
		w.wantAddressAfter(batch, absent)
		w.Inject(emulator.Fault{Method: waitOperation, Status: 503})
		w.failToInsertAddress()
		w.wantAddressAfter(50*time.Second, beingInserted)
		w.wantCalls(waitOperation, 8, 36)
		w.ClearFaults()
		w.wantAddressAfter(15*time.Second, present)
		w.wantCalls(listOperations, 1, 1)
	})
}

func TestAnOperationThatCannotBeAwaitedIsFollowedByListing(t *testing.T) {
	for _, status := range []int{403, 404} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			run(t, func(w *world) {
				w.slowWrites()
				w.wantAddressAfter(batch, absent)
				w.Inject(emulator.Fault{Method: waitOperation, Status: status})
				w.failToInsertAddress()
				for range 55 {
					if got := w.addressAfter(time.Second); got != beingInserted && got.State != gcecache.Unknown {
						w.Fatalf("got %+v while the insert runs", got)
					}
				}
				w.wantAddressAfter(15*time.Second, present)
				w.wantCalls(listOperations, 2, 14)
			})
		})
	}
}

func TestAWriteWhoseReplyIsLostIsFoundAmongTheOperations(t *testing.T) {
	run(t, func(w *world) {
		w.slowWrites()
		w.wantAddressAfter(batch, absent)
		w.Inject(emulator.Fault{Method: "addresses.insert", LoseReply: true})
		w.failToInsertAddress()
		w.wantAddressAfter(50*time.Second, beingInserted)
		w.wantAddressAfter(12*time.Second, present)
		w.wantCalls(listOperations, 2, 2)
		w.wantCalls(waitOperation, 1, 1)
	})
}

func TestALostReplyIsRememberedWhileTheResourceHasNoReader(t *testing.T) {
	run(t, func(w *world) {
		w.slowWrites()
		w.wantAddressAfter(batch, absent)
		w.forget(address.Name)
		w.Inject(emulator.Fault{Method: "addresses.insert", LoseReply: true})
		w.failToInsertAddress()
		_, err := w.cache.ListOnce(w.Context(), gce.KindAddress, address.Scope, "")
		w.must(err)
		w.wantAddressAfter(2*batch, beingInserted)
	})
}

func TestANewCacheFollowsItsPredecessorsInsert(t *testing.T) {
	standBy(t, gce.Options{}, func(w *world) {
		w.slowWrites()
		w.predecessor(insertAddress)
		w.start()
		w.wantAddressAfter(55*time.Second, beingInserted)
		w.wantAddressAfter(5*time.Second, present)
		w.wantCalls(listOperations, 1, 1)
		w.wantCalls(waitOperation, 1, 1)
		w.wantCalls("addresses.list", 2, 2)
	})
}

func TestANewCacheFollowsItsPredecessorsDeletion(t *testing.T) {
	standBy(t, gce.Options{}, func(w *world) {
		w.predecessor(insertAddress)
		w.slowWrites()
		w.predecessor(func(ctx context.Context, c *gce.Client) { _ = c.Delete(ctx, address.Ref()) })
		w.start()
		w.wantAddressAfter(55*time.Second, seen{State: gcecache.Present, Writing: true})
		w.wantAddressAfter(5*time.Second, absent)
		w.wantCalls(listOperations, 1, 1)
		w.wantCalls("addresses.list", 2, 3)
	})
}

func TestAnInsertThatEndsBetweenTheTwoListsIsSeen(t *testing.T) {
	standBy(t, gce.Options{}, func(w *world) {
		w.slowWrites()
		w.predecessor(insertAddress)
		pass(58500 * time.Millisecond)
		w.Inject(emulator.Fault{Method: listOperations, Delay: time.Second})
		w.start()
		w.wantAddressAfter(500*time.Millisecond, seen{})
		w.wantAddressAfter(2*batch, present)
		w.wantCalls(waitOperation, 0, 0)
	})
}

func TestListsMayLagBehindAnInsertThatEndedJustBeforeTheTakeover(t *testing.T) {
	for name, catchUp := range map[string]bool{"and catch up": true, "but not for ever": false} {
		t.Run(name, func(t *testing.T) {
			standBy(t, gce.Options{}, func(w *world) {
				w.predecessor(insertAddress)
				w.must(w.Addresses.Delete("", address.Name))
				pass(3 * time.Second)
				w.start()
				w.wantAddressAfter(10*time.Second, seen{})
				want := absent
				if catchUp {
					w.must(w.Addresses.Put(&compute.Address{Name: address.Name}))
					want = present
				}
				w.wantAddressAfter(4*time.Second, want)
			})
		})
	}
}

func TestWithoutAListOfOperationsAWriteIsAllowedItsLongestTime(t *testing.T) {
	run(t, func(w *world) {
		unsure := seen{State: gcecache.Absent, Unseen: true}
		w.Inject(emulator.Fault{Method: listOperations, Status: 403})
		w.wantAddressAfter(batch, unsure)
		pass(gcecache.LongestWrite - 2*batch)
		equal(w, "address", w.address(), unsure)
		pass(refresh + batch)
		equal(w, "address", w.address(), absent)
		w.wantCalls(listOperations, 1, 1)

		w.Inject(emulator.Fault{Method: "addresses.insert", Status: 503})
		w.failToInsertAddress()
		w.wantAddressAfter(2*batch, unsure)
		pass(gcecache.LongestWrite + refresh)
		equal(w, "address", w.address(), absent)
		w.wantCalls(listOperations, 2, 2)
	})
}

func TestAFailingListOfOperationsHoldsNoAnswerBackAndIsTriedAgain(t *testing.T) {
	standBy(t, gce.Options{}, func(w *world) {
		w.slowWrites()
		w.predecessor(insertAddress)
		w.Inject(emulator.Fault{Method: listOperations, Status: 503})
		w.start()
		w.wantAddressAfter(10*time.Second, seen{State: gcecache.Absent, Unseen: true})
		w.ClearFaults()
		w.wantAddressAfter(15*time.Second, beingInserted)
		w.wantAddressAfter(40*time.Second, present)
	})
}

func TestARestartCostsOneListOfOperationsForEachScope(t *testing.T) {
	standBy(t, gce.Options{}, func(w *world) {
		var refs []gce.Ref
		client := w.newClient()
		for i := range 50 {
			name := fmt.Sprint("lb", i)
			check := &gce.HealthCheck{Key: gce.Global("proj").Key(name), Legacy: true, Port: 80, Path: "/"}
			for _, resource := range []gce.Resource{check, &gce.Address{Key: pool.Key(name)}} {
				_, err := client.Insert(w.Context(), resource)
				w.must(err)
				refs = append(refs, resource.Ref())
			}
		}
		pass(2 * time.Second)
		w.ResetCounts()
		countPresent := func(v *gcecache.View) (n int) {
			for _, ref := range refs {
				if v.Resource(ref, time.Time{}).State == gcecache.Present {
					n++
				}
			}
			return n
		}
		read(w, "all", countPresent)
		w.start()
		pass(batch)
		equal(w, "resources", read(w, "all", countPresent), len(refs))
		w.wantCalls("*", 4, 4)
		pass(time.Hour)
		equal(w, "resources", read(w, "all", countPresent), len(refs))
		w.wantCalls(listOperations, 2, 2)
	})
}

func TestAZoneThatRefusesEveryListIsUnusable(t *testing.T) {
	run(t, func(w *world) {
		w.Inject(emulator.Fault{Location: zoneC.Zone, Status: 403})
		group := func(zone gce.Scope) gcecache.State {
			return resource[*gce.InstanceGroup](w, gce.KindInstanceGroup, zone.Key("in-"+zone.Zone)).State
		}
		group(zoneA)
		group(zoneC)
		pass(10 * time.Second)
		equal(w, "state", group(zoneC), gcecache.Absent)
	})
}

func TestACacheWorksOnAClientWithOnlyTheReleasedMethods(t *testing.T) {
	standBy(t, gce.Options{}, func(w *world) {
		w.cache = gcecache.New(struct{ gce.API }{w.newClient()}, gcecache.Options{Region: zoneA.Region})
		w.watcher = gcecache.NewWatcher(w.cache, func(string) {})
		w.start()
		zones := func(v *gcecache.View) []string { return v.Zones("proj").Value }
		read(w, "zones", zones)
		w.address()
		pass(batch)
		equal(w, "zones", read(w, "zones", zones), []string{zoneA.Zone, zoneB.Zone, zoneC.Zone})
		equal(w, "address", w.address(), seen{State: gcecache.Absent, Unseen: true})
	})
}
