package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

// lingering are the alerts that look some minutes back, to what the story has done on purpose.
var lingering = []string{"GCEReconcilerDriftRepaired", "GCEReconcilerQuotaExceeded"}

func (p *prometheus) alertsAreAsExpected(ctx context.Context) error {
	answer, err := p.ask(ctx, "rules", nil)
	if err != nil {
		return err
	}
	if len(answer.Data.Groups) == 0 {
		return errors.New("no alert rule is loaded")
	}
	for _, group := range answer.Data.Groups {
		for _, rule := range group.Rules {
			if rule.Health != "ok" || (rule.State != "inactive" && !slices.Contains(lingering, rule.Name)) {
				return fmt.Errorf("the alert %s is %s, with health %s %s", rule.Name, rule.State, rule.Health, rule.LastError)
			}
		}
	}
	return nil
}

// awaitFiring returns the summary of an alert about the named Service.
func (p *prometheus) awaitFiring(ctx context.Context, name, service string) (summary string, err error) {
	err = harness.Eventually(ctx, func(ctx context.Context) error {
		answer, err := p.ask(ctx, "alerts", nil)
		for _, alert := range answer.Data.Alerts {
			if alert.State == "firing" && alert.Labels["alertname"] == name && alert.Labels["name"] == service {
				summary = alert.Annotations["summary"]
				return nil
			}
		}
		return cmp.Or(err, fmt.Errorf("%s is not firing for %s, among %v", name, service, answer.Data.Alerts))
	})
	return summary, err
}
