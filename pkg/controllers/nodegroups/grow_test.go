package nodegroups

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

var (
	pool = emulator.ManagedGroup{Name: "pool", Location: zoneA, BaseInstanceName: "worker", Size: 3}
	// serial has the members vm-001 to vm-003.
	serial = emulator.ManagedGroup{Name: "pool", Location: zoneA, BaseInstanceName: "vm-###", Size: 3}
)

func TestGrowsByNameAndThenRests(t *testing.T) {
	for _, location := range []string{zoneA, region} {
		t.Run(location, func(t *testing.T) {
			run(t, func(w world) {
				group := pool
				group.Location = location
				w.add(group, 8)
				stop := w.start()
				w.expectStatus("pool", 8, 0, "WaitingForNodes")
				w.expectCalls(creations, 1)
				w.expectCalls("*.resize", 0)
				w.ExpectEvent("pool", "CreatingInstances", "worker-")

				w.AddSettledNodes(w.vms(group)...)
				w.Pass(time.Second)
				w.expectStatus("pool", 8, 8, "AsDesired")
				stop()
				w.ResetCounts()
				w.start()
				w.Pass(testbed.Refresh)
				w.ExpectNoWrites()
				w.expectCalls("*.listManagedInstances", 2)
			})
		})
	}
}

// Names drawn blindly would clash with a member in about 28 of these rounds.
func TestAThousandScaleUpsOfALargeGroupAllWorkFirstTime(t *testing.T) {
	testbed.Run(t, emulator.Config{}, func(b *testbed.Bed) {
		w, group := world{b, rand.New(rand.NewPCG(1, 2))}, pool
		group.Size = 950
		w.add(group, 1000)
		original := w.names(group)
		for round := 0; round < 1000 && !t.Failed(); round++ {
			w.startDrawing(w.random.IntN)()
			w.expectStatus("pool", 1000, 0, "WaitingForNodes")
			w.expectCalls(creations, round+1)
			w.Must(w.GCE.SetManagedInstances(zoneA, "pool", original...))
		}
	})
}

func TestAClashCostsOneRetryAndNoBackoff(t *testing.T) {
	run(t, func(w world) {
		group := pool
		group.Size = 800
		w.add(group, 900)
		// The stranger has the first name that the seed gives.
		first, err := namer{taken: func(string) bool { return false }, randIntN: rand.New(rand.NewPCG(1, 2)).IntN}.pick(&gce.ManagedGroup{BaseInstanceName: "worker"}, 1)
		w.Must(err)
		w.Must(w.GCE.AddVMs(emulator.VM{Name: first[0], Zone: zoneB}))
		w.startDrawing(w.random.IntN)
		w.expectStatus("pool", 900, 0, "WaitingForNodes")
		w.expectCalls(creations, 2)
		expect(w, "Events", len(w.Events("")), 1)
		misnamed := slices.DeleteFunc(w.names(group), regexp.MustCompile(`^worker-[0-9a-z]{4}$`).MatchString)
		expect(w, "names not from the base name", misnamed, nil)
	})
}

func TestNamesAvoidWhatTheCacheKnowsInOtherZones(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 3)
		w.Must(w.GCE.AddVMs(emulator.VM{Name: "vm-005", Zone: zoneB}))
		w.Start(func(env controllers.Env) []testbed.Controller {
			view := gcecache.NewWatcher(env.Cache, func(string) {}).View("another controller")
			view.Instance(gce.Zonal(w.Cluster.Project, zoneB).Key("vm-005"), time.Time{})
			return []testbed.Controller{New(env)}
		})
		w.Pass(prompt)
		w.scale("pool", 5)
		expect(w, "members", w.names(serial), []string{"vm-001", "vm-002", "vm-003", "vm-004", "vm-006"})
		w.expectCalls(creations, 1)
	})
}

func TestALeftoverDiskCostsOneNameAndNoBackoff(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 4)
		w.Must(w.GCE.Disks.Put(&compute.Disk{Name: "vm-004", Zone: zoneA}))
		w.start()
		w.Pass(5 * time.Second)
		expect(w, "members", w.names(serial), []string{"vm-001", "vm-002", "vm-003", "vm-005"})
		w.expectStatus("pool", 4, 0, "WaitingForNodes")
	})
}

func TestAVMThatTookAPlaceholdersNameIsSpared(t *testing.T) {
	for _, location := range []string{zoneA, region} {
		run(t, func(w world) {
			group := serial
			group.Location = location
			w.add(group, 4)
			w.GCE.SetLatency(emulator.Latency{Base: 100 * time.Millisecond, CreateVM: 2 * prompt})
			w.start()
			stranger := w.vms(group)[3]
			w.Must(w.GCE.AddVMs(stranger))
			w.Pass(5 * prompt)
			expect(w, "the stranger exists", w.GCE.Instances.Get(stranger.Zone, stranger.Name) != nil, true)
			expect(w, "members", w.names(group), []string{"vm-001", "vm-002", "vm-003", "vm-005"})
			w.expectStatus("pool", 4, 0, "WaitingForNodes")
			w.ExpectEvent("pool", "AbandoningInstances", stranger.Name)
		})
	}
}

func TestEndlessClashesBackOff(t *testing.T) {
	run(t, func(w world) {
		w.add(pool, 4)
		w.GCE.Inject(emulator.Fault{Method: creations, Status: 409})
		w.start()
		w.expectCalls(creations, maxClashes)
		w.expectStatus("pool", 3, 0, "CreationFailed", "clashed 10 times")
	})
}

func TestGrowthGoesByAFreshRead(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 3)
		w.start()
		w.Must(w.GCE.SetManagedInstances(zoneA, "pool", "vm-001", "vm-002", "vm-003", "by-hand"))
		w.scale("pool", 5)
		w.expectSize(serial, 5)
		w.expectCalls(deletions, 0)
	})
}
