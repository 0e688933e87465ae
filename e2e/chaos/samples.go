package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

// A gauge is a line of the leader's metrics or heap profile, and how far it may rise without being called a leak.
type gauge struct {
	name, metric string
	unit, slack  float64
}

var gauges = []gauge{
	// Idle connections come and go, with two goroutines each.
	{name: "goroutines", metric: "go_goroutines", unit: 1, slack: 20},
	// A heap profile in text gives the heap's size just after its collection, before it makes garbage
	// of its own. The slack is for the id of each deleted Node's VM, which is kept for a day.
	{name: "KiB live", metric: "# HeapAlloc =", unit: 1024, slack: 512},
	// What the kernel counts has garbage and pages not yet given back, so it shows only a large leak, but of any kind.
	{name: "MiB resident", metric: "process_resident_memory_bytes", unit: 1 << 20, slack: 8},
	{name: "open files", metric: "process_open_fds", unit: 1, slack: 10},
}

// A sample has a value for each of the gauges.
type sample []float64

func (s sample) String() string {
	parts := make([]string, len(s))
	for i, value := range s {
		parts[i] = fmt.Sprintf("%.0f %s", value, gauges[i].name)
	}
	return strings.Join(parts, ", ")
}

// takeSample leaves a heap profile beside the leader's log.
func takeSample(ctx context.Context, leader *harness.Replica, serial int) (sample, error) {
	metrics, err := leader.Metrics(ctx)
	if err != nil {
		return nil, err
	}
	// It takes a second collection to empty the sync.Pools.
	profile, err := heapProfile(ctx, leader, "gc=1")
	if err != nil {
		return nil, err
	}
	text, err := heapProfile(ctx, leader, "gc=1&debug=1")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(fmt.Sprintf("%s.heap-%03d", leader.Log, serial), []byte(profile), 0o600); err != nil {
		return nil, err
	}
	return parseSample(metrics + text)
}

func parseSample(report string) (sample, error) {
	s := make(sample, len(gauges))
	for i, g := range gauges {
		_, rest, _ := strings.Cut(report, "\n"+g.metric+" ")
		if _, err := fmt.Sscan(rest, &s[i]); err != nil {
			return nil, fmt.Errorf("reading the leader's %s: %w", g.name, err)
		}
		s[i] /= g.unit
	}
	return s, nil
}

func heapProfile(ctx context.Context, leader *harness.Replica, query string) (string, error) {
	code, profile, err := leader.Get(ctx, "/debug/pprof/heap?"+query, "")
	if err == nil && code != http.StatusOK {
		err = fmt.Errorf("the heap profile answers %d: %s", code, profile)
	}
	return profile, err
}

// checkFlat compares the first fifth of the samples with the last.
func checkFlat(samples []sample) error {
	fifth := max(1, len(samples)/5)
	var errs []error
	for i, g := range gauges {
		early, late := median(samples[:fifth], i), median(samples[len(samples)-fifth:], i)
		fmt.Printf("%-17s %6.0f early, %6.0f late (%+.0f; at most %+.0f)\n", g.name, early, late, late-early, g.slack)
		if late-early > g.slack {
			errs = append(errs, fmt.Errorf("%s rose from %.0f to %.0f; heap profiles are beside the leader's log", g.name, early, late))
		}
	}
	return errors.Join(errs...)
}

func median(samples []sample, gauge int) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = s[gauge]
	}
	slices.Sort(values)
	return values[len(values)/2]
}
