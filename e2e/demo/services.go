package main

import (
	"context"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

func (s *story) addServices(ctx context.Context) error {
	s.balancers = harness.NewLoadBalancers(externalLBs, internalLBs)
	for _, lb := range s.balancers {
		lb.OnEndpoints = lb.Internal
	}
	return harness.Each(ctx, s.balancers, s.env.CreateService)
}

func (s *story) changeServices(ctx context.Context) error {
	for i, lb := range s.balancers {
		lb.Port, lb.Local = 443, i%2 == 0 && !lb.Internal
	}
	return harness.Each(ctx, s.balancers, s.env.UpdateService)
}

func (s *story) addDualStackService(ctx context.Context) error {
	lb := harness.NewLoadBalancers(1, 0)[0]
	lb.Service, lb.OnEndpoints, lb.DualStack = "dual-stack", true, true
	s.balancers = append(s.balancers, lb)
	if err := s.env.CreateService(ctx, lb); err != nil {
		return err
	}
	return s.showService(ctx, lb)
}

// convertService relies on the checks after each step, which refuse any IP but the first.
func (s *story) convertService(ctx context.Context) error {
	lb := s.balancers[externalLBs-1]
	lb.OnEndpoints = true
	if err := s.env.UpdateService(ctx, lb); err != nil {
		return err
	}
	return s.showService(ctx, lb)
}

// showService waits until the load balancer is complete.
func (s *story) showService(ctx context.Context, lb *harness.LoadBalancer) error {
	err := harness.Eventually(ctx, s.env.LoadBalancersServe([]*harness.LoadBalancer{lb}, s.vms), s.env.PoolGone(lb))
	if err != nil {
		return err
	}
	table, err := s.env.Kubectl(ctx, "", "get", "service", lb.Service)
	s.shown = append(s.shown, table)
	return err
}

func (s *story) deleteServices(ctx context.Context) error {
	if err := harness.Each(ctx, s.balancers, s.env.DeleteService); err != nil {
		return err
	}
	s.balancers = nil
	return harness.Eventually(ctx, s.env.NothingLeft())
}
