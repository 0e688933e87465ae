package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// createChain is the longest run of operations that depend on each other: health check, pool, and rule or members.
const createChain = 3

func (s *stage) watchServices() (*timings, error) {
	return follow(s.ctx, coreinformers.NewServiceInformer(s.Kube, "", 0, nil), func(service *corev1.Service) (string, bool) {
		return service.Name, len(service.Status.LoadBalancer.Ingress) > 0
	})
}

func (s *stage) createServices(services *timings) error {
	return harness.Each(s.ctx, s.balancers, func(ctx context.Context, lb *harness.LoadBalancer) error {
		services.begin(lb.Service)
		return s.CreateService(ctx, lb)
	})
}

func (s *stage) create(count int) func() error {
	return func() error {
		services, err := s.watchServices()
		if err = errors.Join(err, s.settled(1000)()); err != nil {
			return err
		}
		s.balancers = harness.NewLoadBalancers(count, 0)
		scenario := "create"
		if count != 50 {
			scenario += " " + thousands(count)
		}
		// Each needs a firewall rule, a pool, its further members and a forwarding rule.
		return s.measure(scenario, floor{Seconds: createChain, Writes: float64(4*count + 2)}, func(r *result) error {
			defer func() { r.P50, r.P99 = services.drain() }()
			return errors.Join(s.clock(r, func() error { return s.createServices(services) }, services.allServed, s.poolsFull()), s.until(s.Quiet()))
		})
	}
}

// poolsFull does not ask twice of a pool that it has found full.
func (s *stage) poolsFull() harness.Check {
	full := 0
	return func(ctx context.Context) error {
		for ; full < len(s.balancers); full++ {
			members, err := s.GCE.PoolMembers(ctx, s.balancers[full].Name)
			if err != nil || len(members) != len(s.vms) {
				return errors.Join(fmt.Errorf("pool %d of %d is not full", full+1, len(s.balancers)), err)
			}
		}
		return nil
	}
}

func (s *stage) grow() error { return s.addHosts("grow", 20) }

func (s *stage) oneMoreHost() error {
	return s.addHosts(fmt.Sprintf("one more Node, %d Services", len(s.balancers)), 1)
}

func (s *stage) addHosts(scenario string, count int) error {
	const perSecond = 10
	late := s.NewVMs(harness.NodePrefix, count)
	s.vms = append(s.vms, late...)
	return s.measure(scenario, floor{Seconds: float64(count)/perSecond + 1, Writes: float64(len(s.balancers))}, func(r *result) error {
		return errors.Join(s.clock(r, func() error { return harness.Paced(s.ctx, late, perSecond, s.boot) }, s.poolsFull()), s.until(s.Quiet()))
	})
}

// blip throttles the region's calls for three seconds while a Node joins, and then times a further Node and a Service.
func (s *stage) blip() error {
	services, err := s.watchServices()
	if err != nil {
		return err
	}
	late := s.NewVMs(harness.NodePrefix, 2)
	s.vms = append(s.vms, late...)
	if _, err = s.GCE.Inject(s.ctx, emulator.Fault{Location: harness.Region + "*", Throttle: true}); err != nil {
		return err
	}
	if err = errors.Join(s.boot(s.ctx, late[0]), s.sleep(3*time.Second), s.GCE.ClearFaults(s.ctx)); err != nil {
		return err
	}
	arriving := harness.NewLoadBalancers(1, 0)[0]
	arriving.Service = "after-the-blip"
	return s.measure("blip", floor{Seconds: createChain}, func(r *result) error {
		return s.clock(r, func() error {
			services.begin(arriving.Service)
			return errors.Join(s.boot(s.ctx, late[1]), s.CreateService(s.ctx, arriving))
		}, s.nodes.allServed, services.allServed, s.poolsFull())
	})
}

// handBack has the peer take over load balancers that we made.
func (s *stage) handBack() error {
	s.balancers = harness.NewLoadBalancers(4, 4)
	for i, lb := range s.balancers {
		lb.Local = i%2 == 1
	}
	services, err := s.watchServices()
	if err != nil {
		return err
	}
	served := func() error { return s.until(s.LoadBalancersServe(s.balancers, s.vms), s.Quiet()) }
	err = s.inTurn(func() error { return s.addSettled(8, 0, nil) }, s.settle, func() error { return s.createServices(services) }, served, s.stopLeader)
	if err != nil {
		return err
	}
	s.contender = contender{name: peer, binary: s.settings.peer}
	return s.measure("takes back 8 of ours", floor{}, func(r *result) error {
		err := s.inTurn(func() error { return s.start() }, func() error { return s.sleep(time.Minute) }, served)
		counts, countsErr := s.GCE.Counts(s.ctx)
		r.Note = fmt.Sprintf("every IP kept; %d rules, pools or backend services recreated; %d addresses released",
			counts.Of("forwardingRules.insert", "")+counts.Of("targetPools.insert", "")+counts.Of("*ervices.insert", ""), counts.Of("addresses.delete", ""))
		return errors.Join(err, countsErr)
	})
}
