package gce_test

import (
	"errors"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func TestAnUpdateCanClearAFirewallRulesDescription(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		listing, err := w.client.List(w.Context(), gce.KindFirewall, project, gce.Selector{Names: []string{rule.Name}})
		w.must(err)
		old := listing.Items[rule.Name].(*gce.Firewall)
		changed := *old
		changed.Description = ""
		w.must(w.client.Update(w.Context(), old, &changed))
		equal(w, "description", w.Firewalls.Get("", rule.Name).Description, "")
	})
}

func TestAPoolNeedsNoMembers(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		check := gce.Ref{Kind: gce.KindLegacyHealthCheck, Key: project.Key("check")}
		w.must(w.HTTPHealthChecks.Put(&compute.HttpHealthCheck{Name: check.Name}))
		_, err := w.client.Insert(w.Context(), &gce.TargetPool{Key: region.Key("empty"), HealthCheck: check})
		w.must(err)
		equal(w, "members", len(w.TargetPools.Get("", "empty").Instances), 0)
	})
}

func TestAForwardingRuleWithoutPortsIsRefused(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		_, err := w.client.Insert(w.Context(), &gce.ForwardingRule{Key: region.Key("portless")})
		equal(w, "whether it is invalid", errors.Is(err, gce.ErrInvalid), true)
	})
}

func TestAResourceIsNotListedWhileWeInsertIt(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.SetLatency(emulator.Latency{Operation: time.Minute})
		for _, resource := range []gce.Resource{&gce.Address{Key: region.Key("new")}, &gce.InstanceGroup{Key: zone.Key("new")}} {
			ref := resource.Ref()
			listed := func() bool {
				listing, err := w.client.List(w.Context(), ref.Kind, ref.Scope, gce.Everything())
				w.must(err)
				return listing.Items[ref.Name] != nil
			}
			inserted := make(chan error)
			go func() { inserted <- errOf(w.client.Insert(w.Context(), resource)) }()
			pass(time.Second)
			equal(w, ref.String()+" is listed meanwhile", listed(), false)
			w.must(<-inserted)
			equal(w, ref.String()+" is listed afterwards", listed(), true)
		}
	})
}
