package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

const office = "203.0.113.0/24"

func (s *story) editFirewall(ctx context.Context) error {
	lb := s.balancers[1]
	if err := s.env.NarrowFirewall(ctx, lb, office); err != nil {
		return err
	}
	if err := harness.Eventually(ctx, s.env.EventRaised(lb.Service, "DriftRepaired")); err != nil {
		return err
	}
	args := []string{"get", "events", "--field-selector=reason=DriftRepaired", "--output=custom-columns=TYPE:type,SERVICE:involvedObject.name,MESSAGE:message"}
	events, err := s.env.Kubectl(ctx, "", args...)
	s.shown = append(s.shown, "$ kubectl "+strings.Join(args[:3], " ")+"\n"+events)
	return err
}

func (s *story) pauseService(ctx context.Context) error {
	lb := s.balancers[1]
	if err := s.env.SetPaused(ctx, lb, true); err != nil {
		return err
	}
	s.shown = append(s.shown, "$ kubectl annotate service "+lb.Service+" gce-reconciler.dev/paused=true")
	if err := harness.Eventually(ctx, s.env.ServiceReady(lb, "Paused", "nothing is held back")); err != nil {
		return err
	}
	if err := s.env.NarrowFirewall(ctx, lb, office); err != nil {
		return err
	}
	if err := harness.Eventually(ctx, s.env.ServiceReady(lb, "Paused", office)); err != nil {
		return err
	}
	explained, code, err := s.env.RunAsUser(ctx, "", "explain", "service/"+lb.Service)
	if err != nil {
		return err
	}
	if code != 2 || !strings.Contains(explained, "sources: "+office) {
		return fmt.Errorf("explain exited with %d, and should have shown the edit:\n%s", code, explained)
	}
	s.shown = append(s.shown, "$ reconciler explain service/"+lb.Service+"\n"+explained)
	return s.env.SetPaused(ctx, lb, false)
}

// breakService waits out the real rule's "for", and leaves no Service behind.
func (s *story) breakService(ctx context.Context) error {
	const alert, patience = "GCEReconcilerLoadBalancerDown", 2 * time.Minute
	s.balancers = harness.NewLoadBalancers(1, 0)
	lb, rules := s.balancers[0], s.env.GCE.ForwardingRules
	if err := s.env.CreateService(ctx, lb); err != nil {
		return err
	}
	if err := harness.Eventually(ctx, s.env.ServiceReady(lb, "Serving", "")); err != nil {
		return err
	}
	if err := errors.Join(rules.SetQuota(ctx, 0), rules.Delete(ctx, harness.Region, lb.Name)); err != nil {
		return err
	}
	if err := harness.Sleep(ctx, patience); err != nil {
		return err
	}
	summary, err := s.prometheus.awaitFiring(ctx, alert, lb.Service)
	if err != nil {
		return err
	}
	s.shown = append(s.shown, "Prometheus fires "+alert+": "+summary)
	return errors.Join(rules.SetQuota(ctx, emulator.NoQuota), s.deleteServices(ctx))
}
