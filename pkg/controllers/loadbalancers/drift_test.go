package loadbalancers_test

import (
	"path"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

// eachShape runs a test on each arrangement of own and shared parts.
func eachShape(t *testing.T, test func(w *world, lb string)) {
	for name, edits := range map[string][]edit{
		"external": nil, "external Local": {local}, "external TCP and UDP": {ports(tcp(80), udp(80))},
		"internal": {internal}, "internal Local": {internal, local}, "internal shared": {internal, annotate(share, "true")},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.startWithNodes()
				test(w, w.create("web", edits...))
			})
		})
	}
}

// expectRepair checks that one refresh, and the writes that follow it, undo some damage.
func (w *world) expectRepair(what string, damage func()) {
	w.T.Helper()
	ip, before := w.ip("web"), w.outline()
	damage()
	w.Pass(testbed.Refresh + settle/4)
	expect(w, "resources after damage to "+what, w.outline(), before)
	expect(w, "IP after damage to "+what, w.expectServed("web"), ip)
}

func editEvery[T any](w *world, all emulator.Collection[T], change func(*T)) {
	for _, resource := range all.List("") {
		change(resource)
		w.Must(all.Put(resource))
	}
}

func TestDeletedPartComesBack(t *testing.T) {
	eachShape(t, func(w *world, _ string) {
		deleters := map[string]func(string, ...string) error{
			"forwardingRules": w.GCE.ForwardingRules.Delete, "targetPools": w.GCE.TargetPools.Delete, "firewalls": w.GCE.Firewalls.Delete,
			"backendServices": w.GCE.BackendServices.Delete, "instanceGroups": w.GCE.InstanceGroups.Delete,
			"healthChecks": w.GCE.HealthChecks.Delete, "httpHealthChecks": w.GCE.HTTPHealthChecks.Delete,
		}
		for _, resource := range w.GCE.LoadBalancerResources() {
			// An address is made again only when a rule needs it.
			if words := strings.Split(resource, "/"); words[len(words)-2] != "addresses" {
				w.expectRepair(resource, func() { w.Must(deleters[words[len(words)-2]](words[3], path.Base(resource))) })
			}
		}
		w.expectRest()
	})
}

func TestEditedPartIsPutRight(t *testing.T) {
	eachShape(t, func(w *world, _ string) {
		for what, change := range map[string]func(*compute.Firewall){
			"sources":      func(f *compute.Firewall) { f.SourceRanges = []string{"203.0.113.0/24"} },
			"ports":        func(f *compute.Firewall) { f.Allowed = []*compute.FirewallAllowed{{IPProtocol: "all"}} },
			"destinations": func(f *compute.Firewall) { f.DestinationRanges = []string{"10.0.0.0/8", "192.0.2.1"} },
			"tags":         func(f *compute.Firewall) { f.TargetTags = nil },
			"state":        func(f *compute.Firewall) { f.Disabled = true },
			"action":       func(f *compute.Firewall) { f.Allowed, f.Denied = nil, []*compute.FirewallDenied{{IPProtocol: "all"}} },
		} {
			w.expectRepair("firewall "+what, func() { editEvery(w, w.GCE.Firewalls, change) })
		}
		w.expectRepair("rules", func() {
			editEvery(w, w.GCE.ForwardingRules, func(r *compute.ForwardingRule) {
				if r.Target != "" {
					r.PortRange = "81-81"
				} else {
					r.Ports, r.AllowGlobalAccess = []string{"81"}, true
				}
			})
		})
		w.expectRepair("targets", func() {
			editEvery(w, w.GCE.TargetPools, func(p *compute.TargetPool) { p.HealthChecks, p.Instances = nil, nil })
			editEvery(w, w.GCE.BackendServices, func(b *compute.BackendService) { b.SessionAffinity, b.Backends = "CLIENT_IP", nil })
		})
		w.expectRest()
	})
}

func TestRepairKeepsLenienceAndFieldsThatAreNotOurs(t *testing.T) {
	eachShape(t, func(w *world, _ string) {
		w.expectRepair("everything", func() {
			editEvery(w, w.GCE.HTTPHealthChecks, func(c *compute.HttpHealthCheck) { c.RequestPath, c.CheckIntervalSec, c.Host = "/x", 30, "kept" })
			editEvery(w, w.GCE.HealthChecks, func(c *compute.HealthCheck) {
				c.HttpHealthCheck.RequestPath, c.CheckIntervalSec, c.HttpHealthCheck.Host = "/x", 30, "kept"
			})
			editEvery(w, w.GCE.Firewalls, func(f *compute.Firewall) { f.Disabled, f.LogConfig = true, &compute.FirewallLogConfig{Enable: true} })
			editEvery(w, w.GCE.BackendServices, func(b *compute.BackendService) {
				b.SessionAffinity, b.ConnectionDraining = "CLIENT_IP", &compute.ConnectionDraining{DrainingTimeoutSec: 77}
			})
		})
		for _, c := range w.GCE.HTTPHealthChecks.List("") {
			expect(w, "check", []any{c.RequestPath, c.CheckIntervalSec, c.Host}, []any{"/healthz", int64(30), "kept"})
		}
		for _, c := range w.GCE.HealthChecks.List("") {
			expect(w, "check", []any{c.HttpHealthCheck.RequestPath, c.CheckIntervalSec, c.HttpHealthCheck.Host}, []any{"/healthz", int64(30), "kept"})
		}
		for _, f := range w.GCE.Firewalls.List("") {
			expect(w, "logging", f.LogConfig.Enable, true)
		}
		for _, b := range w.GCE.BackendServices.List("") {
			expect(w, "draining", b.ConnectionDraining.DrainingTimeoutSec, 77)
		}
		w.expectRest()
	})
}
