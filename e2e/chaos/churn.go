package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

const (
	standingNodes    = 100
	standingServices = 4
	// Every round replaces a Service, and this many Nodes and volumes.
	perRound        = 4
	roundTime       = 5 * time.Second
	roundsPerSample = 4
	shortestChurn   = 2 * time.Minute
	// eventMemory is a little more than the objects that client-go's Event recorder remembers.
	eventMemory = 4200
	// warmUp is the longest that the reconciler remembers a write: package rivals keeps it for up to
	// twice its forgetAfter. Until that time has passed, steady churn grows the heap as a leak does.
	warmUp = 30 * time.Minute
)

func churn(ctx context.Context, env *harness.Env, duration time.Duration) error {
	if duration < shortestChurn {
		return fmt.Errorf("-duration must be at least %v", shortestChurn)
	}
	if err := env.GCE.SetLatency(ctx, emulator.Latency{Base: 10 * time.Millisecond, Operation: 100 * time.Millisecond}); err != nil {
		return err
	}
	leader, err := env.StartLeader(ctx, harness.ReplicaOptions{
		Args: slices.Concat(podNetworkArgs, []string{"--authorization-always-allow-paths=/healthz,/readyz,/debug/pprof/*"}),
		// The rate is fine enough for heap profiles to show a small leak.
		Env: []string{"GODEBUG=memprofilerate=32768"},
	})
	if err != nil {
		return err
	}
	l := &load{env: env}
	return inTurn(
		func() error { return l.fillEventMemory(ctx) },
		func() error { return l.addNodes(ctx, standingNodes) },
		func() error { return l.addServices(ctx, standingServices) },
		func() error { return l.converge(ctx) },
		func() error { return l.churnUnder(ctx, leader, duration) },
		func() error { return l.finish(ctx) },
	)
}

// fillEventMemory has the reconciler warn of many volumes. The recorder's
// caches are bounded, but would otherwise grow all through the run as a leak does.
func (l *load) fillEventMemory(ctx context.Context) error {
	fmt.Printf("Warming up with Events about %d volumes.\n", eventMemory)
	for disks := range slices.Chunk(l.newDisks(eventMemory), 100) {
		for i := range disks {
			disks[i].CSI, disks[i].Zone = true, "not/a/zone"
		}
		last := disks[len(disks)-1]
		err := inTurn(
			func() error { return harness.Each(ctx, disks[:len(disks)-1], l.env.CreateVolume) },
			func() error { return l.env.CreateVolume(ctx, last) },
			func() error { return harness.Eventually(ctx, l.warnedOf(last.Name)) },
			func() error {
				return harness.Each(ctx, disks, func(ctx context.Context, disk harness.Disk) error { return l.env.DeleteVolume(ctx, disk.Name) })
			},
		)
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *load) warnedOf(name string) harness.Check {
	return func(ctx context.Context) error {
		events, err := l.env.Kube.CoreV1().Events(corev1.NamespaceDefault).List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.name=" + name})
		if err == nil && len(events.Items) == 0 {
			return fmt.Errorf("%s has no Event", name)
		}
		return err
	}
}

func (l *load) churnUnder(ctx context.Context, leader *harness.Replica, duration time.Duration) error {
	fmt.Printf("Churning for %v. The samples of the first %v are not judged.\n", warmUp+duration, warmUp)
	var judged []sample
	rounds := 0
	for start := time.Now(); time.Since(start) < warmUp+duration; {
		for range roundsPerSample {
			rounds++
			if err := l.churnOnce(ctx); !leader.Running() {
				return errors.New("the leader exited")
			} else if err != nil {
				return err
			}
		}
		s, err := takeSample(ctx, leader, rounds/roundsPerSample)
		if err != nil {
			return err
		}
		if time.Since(start) >= warmUp {
			judged = append(judged, s)
		}
		fmt.Printf("%6v  %v\n", time.Since(start).Round(time.Second), s)
	}
	fmt.Printf("\n%d Nodes, as many volumes, and %d Services came and went, beside %d standing Nodes.\n", rounds*perRound, rounds, standingNodes)
	return checkFlat(judged)
}

func (l *load) churnOnce(ctx context.Context) error {
	due := time.Now().Add(roundTime)
	return inTurn(
		func() error { return l.addNodes(ctx, perRound) },
		func() error { return l.loseVMs(ctx, perRound) },
		func() error { return l.replaceVolumes(ctx, perRound) },
		func() error { return l.deleteService(ctx, 0) },
		func() error { return l.changeService(ctx, 0) },
		func() error { return l.addServices(ctx, 1) },
		func() error { return harness.Sleep(ctx, time.Until(due)) },
		func() error { return l.converge(ctx) },
	)
}
