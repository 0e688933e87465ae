package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

func (s *stage) watchVolumes() (*timings, error) {
	return follow(s.ctx, coreinformers.NewPersistentVolumeInformer(s.Kube, 0, nil), func(volume *corev1.PersistentVolume) (string, bool) {
		return volume.Name, volume.Spec.NodeAffinity != nil
	})
}

func (s *stage) provision(volumes *timings) func(context.Context, harness.Disk) error {
	return func(ctx context.Context, disk harness.Disk) error {
		volumes.begin(disk.Name)
		return s.Provision(ctx, disk)
	}
}

func (s *stage) volumes() error {
	volumes, err := s.watchVolumes()
	if err = errors.Join(err, s.inTurn(func() error { return s.addSettled(4, 0, nil) }, s.settle)); err != nil {
		return err
	}
	return s.measure("volumes", floor{Seconds: 20, APIWrites: 500}, func(r *result) error {
		defer func() { r.P50, r.P99 = volumes.drain() }()
		return s.clock(r, func() error { return harness.Paced(s.ctx, harness.NewDisks(500), 25, s.provision(volumes)) }, volumes.allServed)
	})
}

// backfill starts on volumes that have never been labelled.
func (s *stage) backfill(count int) error {
	volumes, err := s.watchVolumes()
	if err = errors.Join(err, harness.Each(s.ctx, harness.NewDisks(count), s.provision(volumes))); err != nil {
		return err
	}
	return s.measure("label "+thousands(count)+" older volumes", floor{Reads: pages(count / 2), APIWrites: float64(count)}, func(r *result) error {
		return s.clock(r, func() error { return s.start() }, volumes.allServed)
	})
}

// mixed runs Nodes, volumes and Services together for three minutes, on too little quota for all.
func (s *stage) mixed() error {
	const seconds = 180
	volumes, err := s.watchVolumes()
	if err = errors.Join(err, s.settled(1000)()); err != nil {
		return err
	}
	disks, creations := harness.NewDisks(8*(seconds+5)), newTimings()
	timed := func(ctx context.Context, disk harness.Disk) error {
		creations.begin(disk.Name)
		defer creations.saw(disk.Name, true)
		return s.provision(volumes)(ctx, disk)
	}
	if err := s.inTurn(func() error { return harness.Paced(s.ctx, disks[:40], 8, timed) },
		func() error { return s.until(volumes.allServed) },
		func() error { return s.GCE.SetQuotas(s.ctx, emulator.Quotas{RegionReads: 300}) }); err != nil {
		return err
	}
	calmP50, calmP99 := creations.drain()
	volumes.drain()

	late := s.NewVMs(harness.NodePrefix, seconds)
	s.vms, s.balancers = append(s.vms, late...), harness.NewLoadBalancers(6, 0)
	return s.measure("mixed load on 300 reads a minute", floor{Seconds: seconds}, func(r *result) error {
		load, ctx := errgroup.WithContext(s.ctx)
		load.Go(func() error { return harness.Paced(ctx, late, 1, s.boot) })
		load.Go(func() error { return harness.Paced(ctx, disks[40:], 8, timed) })
		load.Go(func() error { return s.changeServices(ctx, seconds*time.Second) })
		err := s.clock(r, load.Wait, s.nodes.allServed, volumes.allServed, s.poolsFull(), s.LoadBalancersServe(s.balancers, s.vms))
		r.P50, r.P99 = s.nodes.drain()
		labelP50, labelP99 := volumes.drain()
		p50, p99 := creations.drain()
		r.Note = fmt.Sprintf("p50 and p99 are the Nodes'; volumes' labels took %.1f and %.1f s; creating a volume took %.0f and %.0f ms, against %.0f and %.0f ms before",
			labelP50, labelP99, 1e3*p50, 1e3*p99, 1e3*calmP50, 1e3*calmP99)
		return err
	})
}

// changeServices creates each Service, and later gives each another port.
func (s *stage) changeServices(ctx context.Context, over time.Duration) error {
	for _, change := range []func(context.Context, *harness.LoadBalancer) error{s.CreateService, s.UpdateService} {
		for _, lb := range s.balancers {
			lb.Port++
			if err := errors.Join(change(ctx, lb), s.sleep(over/time.Duration(2*len(s.balancers)))); err != nil {
				return err
			}
		}
	}
	return nil
}
