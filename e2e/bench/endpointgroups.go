package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

// endpointGroups measures what many Services on endpoint groups cost in a large cluster. Every other one is internal.
func (s *stage) endpointGroups() error {
	const nodes, count = 5000, 200
	s.contender.args = append(s.contender.args, "--lb-backend-services")
	s.balancers = harness.NewLoadBalancers(count/2, count/2)
	for _, lb := range s.balancers {
		lb.OnEndpoints = true
	}
	services, err := s.watchServices()
	if err != nil {
		return err
	}
	create := func() error {
		return s.measure("create 200 on endpoint groups", floor{}, func(r *result) error {
			defer func() { r.P50, r.P99 = services.drain() }()
			err := s.clock(r, func() error { return s.createServices(services) }, services.allServed)
			return errors.Join(err, s.until(s.Quiet(), s.subsetsFull()))
		})
	}
	return s.inTurn(func() error { return s.addSettled(nodes, 0, nil) }, s.settle, create, s.joinFullSubsets, s.idleOnEndpoints)
}

// subsetsFull checks for the least sizes that the manual promises.
func (s *stage) subsetsFull() harness.Check {
	return func(ctx context.Context) error {
		const external, internal = 9, 24
		groups, err := s.GCE.EndpointGroups.List(ctx, "")
		var size int64
		for _, group := range groups {
			size += group.Size
		}
		if want := int64(len(s.balancers) / 2 * (external + internal)); size < want {
			return errors.Join(fmt.Errorf("the groups have %d endpoints, want %d", size, want), err)
		}
		return nil
	}
}

func (s *stage) joinFullSubsets() error {
	vm := s.NewVMs(harness.NodePrefix, 1)[0]
	return s.measure("one more Node, full subsets", floor{Reads: 1}, func(r *result) error {
		err := s.clock(r, func() error { return s.boot(s.ctx, vm) }, s.nodes.allServed)
		// Long enough for a write that waits for further Nodes.
		return errors.Join(err, s.sleep(15*time.Second))
	})
}

func (s *stage) idleOnEndpoints() error {
	if s.settings.idle == 0 {
		return nil
	}
	// The first refresh after a write reads the group back, and that is not rest.
	return s.inTurn(func() error { return s.sleep(time.Minute) }, func() error { return s.watchIdle("idle, 200 on endpoint groups") })
}
