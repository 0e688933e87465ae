package gcecache_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const (
	// refresh is the default interval with the most jitter.
	refresh = 66 * time.Second
	// batch outlasts the gap between two batches of misses.
	batch = 1300 * time.Millisecond
)

var (
	zoneA = gce.Zonal("proj", "us-central1-a")
	zoneB = gce.Zonal("proj", "us-central1-b")
	zoneC = gce.Zonal("proj", "us-central1-c")
)

// world is a Cache for VMs named node-*, on an emulator and a fake clock.
type world struct {
	*testing.T
	*emulator.Emulator
	cache    *gcecache.Cache
	watcher  *gcecache.Watcher[string]
	registry *prometheus.Registry
	// zoneStatus, if set, replaces the status of zoneC in the list of zones.
	zoneStatus string

	mu    sync.Mutex
	wakes map[string]bool
}

func run(t *testing.T, test func(*world)) {
	standBy(t, gce.Options{}, func(w *world) {
		w.start()
		test(w)
	})
}

// standBy gives the test a Cache that is not yet running.
func standBy(t *testing.T, opts gce.Options, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, registry: prometheus.NewRegistry(), wakes: map[string]bool{}}
		w.Emulator = emulator.New(emulator.Config{Zones: []string{zoneA.Zone, zoneB.Zone, zoneC.Zone}})
		t.Cleanup(w.Close)
		opts.HTTPClient, opts.Endpoint = &http.Client{Transport: w}, emulator.Endpoint
		client, err := gce.New(t.Context(), opts)
		w.must(err)
		w.cache = gcecache.New(client, gcecache.Options{Region: zoneA.Region, InstancePrefix: "node-", Metrics: w.registry})
		w.watcher = gcecache.NewWatcher(w.cache, func(item string) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.wakes[item] = true
		})
		test(w)
	})
}

// RoundTrip passes a call to the emulator, whose zones are always UP.
func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := w.Client().Transport.RoundTrip(request)
	if err != nil || w.zoneStatus == "" || !strings.HasSuffix(request.URL.Path, "/zones") {
		return reply, err
	}
	defer reply.Body.Close()
	var zones compute.ZoneList
	if err := json.NewDecoder(reply.Body).Decode(&zones); err != nil {
		return nil, err
	}
	for _, zone := range zones.Items {
		if zone.Name == zoneC.Zone && zone.Status != "" {
			zone.Status = w.zoneStatus
		}
	}
	body, err := json.Marshal(zones)
	return &http.Response{StatusCode: reply.StatusCode, Header: reply.Header, Body: io.NopCloser(bytes.NewReader(body))}, err
}

func (w *world) start() (stop func()) {
	ctx, stop := context.WithCancel(w.Context())
	go w.cache.Run(ctx)
	return stop
}

// pass lets time go by. It always moves the clock, as real time would.
func pass(d time.Duration) {
	synctest.Wait()
	time.Sleep(d + time.Microsecond)
	synctest.Wait()
}

// woken returns the items woken since it was last called.
func (w *world) woken() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer clear(w.wakes)
	return slices.Sorted(maps.Keys(w.wakes))
}

// read is one sync of an item.
func read[T any](w *world, item string, look func(*gcecache.View) T) T {
	view := w.watcher.View(item)
	defer view.Close()
	return look(view)
}

func (w *world) forget(item string) { w.watcher.View(item).Close() }

func (w *world) vm(key gce.Key) gcecache.Answer[*gce.Instance] { return w.vmSince(key, time.Time{}) }

func (w *world) vmSince(key gce.Key, since time.Time) gcecache.Answer[*gce.Instance] {
	return read(w, key.Name, func(v *gcecache.View) gcecache.Answer[*gce.Instance] { return v.Instance(key, since) })
}

// follow has the VMs read, and then starts the counts and wake-ups afresh.
func (w *world) follow(keys ...gce.Key) {
	for _, key := range keys {
		w.vm(key)
	}
	pass(2 * batch)
	w.woken()
	w.ResetCounts()
}

func (w *world) put(key gce.Key) gce.Key {
	w.must(w.Instances.Put(&compute.Instance{Name: key.Name, Zone: key.Zone}))
	return key
}

func (w *world) putMany(zone gce.Scope, prefix string, n int) (keys []gce.Key) {
	for i := range n {
		keys = append(keys, w.put(zone.Key(fmt.Sprint(prefix, i))))
	}
	return keys
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) wantState(key gce.Key, want gcecache.State) {
	w.Helper()
	equal(w, "state of "+key.Name, w.vm(key).State, want)
}

func (w *world) wantWoken(want ...string) {
	w.Helper()
	equal(w, "woken", w.woken(), want)
}

func (w *world) wantReads(least, most int) {
	w.Helper()
	if counts := w.Counts(); counts.Reads < least || counts.Reads > most {
		w.Errorf("%d reads, want %d to %d: %v", counts.Reads, least, most, counts.ByMethod)
	}
}

func equal[T any](w *world, what string, got, want T) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
