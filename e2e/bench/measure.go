package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/prometheus/procfs"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

// result is one contender's figures for one scenario.
type result struct {
	Story     string `json:"story"`
	Scenario  string `json:"scenario"`
	Contender string `json:"contender"`

	// These are as the emulator counted them. For an idle cluster they are per minute.
	Reads          float64 `json:"reads"`
	NotFound       float64 `json:"notFound"`
	Writes         float64 `json:"writes"`
	OperationWaits float64 `json:"operationWaits"`
	Megabytes      float64 `json:"megabytes"`
	// APIWrites come from the API server's audit log.
	APIWrites float64 `json:"apiWrites"`

	Seconds float64 `json:"seconds,omitzero"`
	// P50 and P99 are seconds from an object's creation until it is served.
	P50 float64 `json:"p50,omitzero"`
	P99 float64 `json:"p99,omitzero"`

	CPUSeconds float64 `json:"cpuSeconds"`
	// PeakMiB is the process's highest resident size so far.
	PeakMiB float64 `json:"peakMiB"`

	Floor floor  `json:"floor,omitzero"`
	Note  string `json:"note,omitempty"`
	// Runs is the number of runs of which these are the medians. It is zero for a single run.
	Runs int `json:"-"`
}

// floor is the least that any controller could do with.
type floor struct {
	// Reads are the pages of one listing.
	Reads float64 `json:"reads,omitzero"`
	// Seconds are the longest chain of operations, or the API server's own time in the same run.
	Seconds   float64 `json:"seconds,omitzero"`
	Writes    float64 `json:"writes,omitzero"`
	APIWrites float64 `json:"apiWrites,omitzero"`
}

// measure records what act costs. act may fill in what only it can know.
func (s *stage) measure(scenario string, least floor, act func(*result) error) error {
	if s.story.realistic {
		scenario, least.Seconds = scenario+", realistic", 0
	}
	r := result{Story: s.story.name, Scenario: scenario, Contender: s.contender.name, Floor: least}
	writesBefore, err := s.APIWrites()
	if err = errors.Join(err, s.GCE.ResetCounts(s.ctx)); err != nil {
		return err
	}
	leader := s.leader
	cpuBefore, _ := usage(leader)
	endProfile := s.profile(scenario, least)
	if err := errors.Join(act(&r), endProfile()); err != nil {
		return fmt.Errorf("%s: %w", scenario, err)
	}
	if r.CPUSeconds, r.PeakMiB = usage(s.leader); s.leader == leader {
		r.CPUSeconds -= cpuBefore
	}

	counts, countsErr := s.GCE.Counts(s.ctx)
	writes, err := s.APIWrites()
	if err = errors.Join(err, countsErr); err != nil || s.silent {
		return err
	}
	r.Reads, r.NotFound, r.Writes = float64(counts.Reads), float64(counts.NotFound), float64(counts.Writes)
	r.OperationWaits, r.Megabytes, r.APIWrites = float64(counts.OperationWaits), float64(counts.Bytes)/1e6, float64(len(writes)-len(writesBefore))
	if isIdle(scenario) {
		for _, figure := range []*float64{&r.Reads, &r.NotFound, &r.Writes, &r.OperationWaits, &r.Megabytes, &r.APIWrites, &r.CPUSeconds} {
			*figure /= s.settings.idle.Minutes()
		}
	}
	fmt.Printf("  %s\n    %v\n", r.row(nil), harness.CallsByMethod(counts))
	_, err = save(s.settings.out, r)
	return err
}

// usage gives zeros where there is no /proc.
func usage(replica *harness.Replica) (cpuSeconds, peakMiB float64) {
	if replica == nil {
		return 0, 0
	}
	process, err := procfs.NewProc(replica.PID)
	if err != nil {
		return 0, 0
	}
	stat, _ := process.Stat()
	status, _ := process.NewStatus()
	return stat.CPUTime(), float64(status.VmHWM) / (1 << 20)
}

// profile samples the CPU for about as long as the scenario must take, and the heap at its end.
func (s *stage) profile(scenario string, least floor) (end func() error) {
	if s.settings.profiles == "" || s.leader == nil || s.contender.name != ours {
		return func() error { return nil }
	}
	fetch := func(replica *harness.Replica, kind, path string) error {
		_, body, err := replica.Get(s.ctx, path, "")
		name := regexp.MustCompile(`\W+`).ReplaceAllString(scenario, "-") + "." + kind
		return errors.Join(err, os.WriteFile(filepath.Join(s.settings.profiles, name), []byte(body), 0o600))
	}
	sampled := make(chan error, 1)
	go func(replica *harness.Replica) {
		sampled <- fetch(replica, "cpu", fmt.Sprintf("/debug/pprof/profile?seconds=%.0f", min(max(least.Seconds, 1), 25)))
	}(s.leader)
	return func() error {
		<-sampled // It fails where the scenario replaces the process.
		return fetch(s.leader, "heap", "/debug/pprof/heap")
	}
}

// clock runs act and then waits for the checks, and records how long that took.
func (s *stage) clock(r *result, act func() error, checks ...harness.Check) error {
	began := time.Now()
	err := s.inTurn(act, func() error { return s.until(checks...) })
	r.Seconds = time.Since(began).Seconds()
	return err
}

// pages is what one listing of so many VMs or disks takes, zone by zone.
func pages(items int) float64 {
	const pageSize = 500
	zones := len(harness.Zones())
	return float64(zones * ((items/zones + pageSize - 1) / pageSize))
}
