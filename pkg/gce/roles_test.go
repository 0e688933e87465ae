package gce_test

import (
	"net/netip"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func (w *world) grant(roleFile string) {
	role, err := os.ReadFile("../../deploy/" + roleFile)
	w.must(err)
	w.must(w.GrantRole(role))
}

func (w *world) addManagedGroups() {
	w.must(w.AddManagedGroup(emulator.ManagedGroup{Name: "managed", Location: zone.Zone}))
	w.must(w.AddManagedGroup(emulator.ManagedGroup{Name: "managed", Location: region.Region}))
}

// reads makes each of the Client's reads, by the name of its method.
func (w *world) reads() map[string]func() {
	c, ctx, all := w.client, w.Context(), gce.Everything()
	inBothScopes := func(read func(gce.Scope) error) func() {
		return func() { w.must(read(zone)); w.must(read(region)) }
	}
	return map[string]func(){
		"ListZones":             func() { w.must(errOf(c.ListZones(ctx, region))) },
		"DescribeZones":         func() { w.must(errOf(c.DescribeZones(ctx, region))) },
		"ListInstanceSummaries": func() { w.must(errOf(c.ListInstanceSummaries(ctx, zone, all))) },
		"ListNewestInstances": func() {
			_, _, err := c.ListNewestInstances(ctx, zone, time.Time{})
			w.must(err)
		},
		"GetInstance":           func() { w.must(w.getVM()) },
		"ListInstances":         func() { w.must(errOf(c.ListInstances(ctx, zone, all))) },
		"ListHostnames":         func() { w.must(errOf(c.ListHostnames(ctx, zone))) },
		"ListAttachedDisks":     func() { w.must(errOf(c.ListAttachedDisks(ctx, zone, all))) },
		"GetMachineType":        func() { w.must(errOf(c.GetMachineType(ctx, zone.Key("e2-micro")))) },
		"ProjectID":             func() { w.must(errOf(c.ProjectID(ctx, "123456789012"))) },
		"ListDisks":             inBothScopes(func(s gce.Scope) error { return errOf(c.ListDisks(ctx, s, all)) }),
		"GetManagedGroup":       inBothScopes(func(s gce.Scope) error { return errOf(c.GetManagedGroup(ctx, s.Key("managed"))) }),
		"ListManagedGroups":     inBothScopes(func(s gce.Scope) error { return errOf(c.ListManagedGroups(ctx, s, all)) }),
		"MissingPermissions":    func() { w.must(errOf(c.MissingPermissions(ctx, project.Project, []string{"compute.routes.create"}))) },
		"LocateForwardingRules": func() { w.must(errOf(c.LocateForwardingRules(ctx, project.Project, all))) },
		"ListQuotas":            func() { w.must(errOf(c.ListQuotas(ctx, project))); w.must(errOf(c.ListQuotas(ctx, region))) },
		// IAM answers before GCE looks for the resource.
		"PoolMemberHealthy": func() { w.wantKind(errOf(c.PoolMemberHealthy(ctx, region.Key("none"), vm)), gce.ErrNotFound) },
		"HealthyGroupMembers": func() {
			w.wantKind(errOf(c.HealthyGroupMembers(ctx, region.Key("none"), gce.Ref{Kind: gce.KindInstanceGroup, Key: group})), gce.ErrNotFound)
		},
		"ListRecentOperations": func() {
			for _, scope := range []gce.Scope{zone, region, project} {
				w.must(errOf(c.ListRecentOperations(ctx, scope)))
			}
		},
		"List": func() {
			for _, resource := range everyKind() {
				w.must(errOf(c.List(ctx, resource.Ref().Kind, resource.Ref().Scope, all)))
			}
		},
	}
}

var probing = gce.Probing{IntervalSeconds: 8, TimeoutSeconds: 1, HealthyAfter: 1, UnhealthyAfter: 3}

// everyKind returns resources of every kind and flavour, each after those that it refers to.
func everyKind() []gce.Resource {
	network, web := project.Key("net"), []gce.PortRange{{Protocol: "tcp", First: 80, Last: 80}}
	inside, outside := gce.IPPool{Internal: true, Subnet: region.Key("sub")}, gce.IPPool{Tier: gce.TierPremium}
	legacy := &gce.HealthCheck{Key: project.Key("x"), Legacy: true, Port: 80, Path: "/", Probing: probing}
	check := &gce.HealthCheck{Key: project.Key("x"), Port: 80, Path: "/", Probing: probing}
	targetPool := &gce.TargetPool{Key: region.Key("x"), HealthCheck: legacy.Ref(), Members: gce.NewMembers(vm)}
	service := &gce.BackendService{Key: region.Key("x"), Protocol: "tcp", HealthCheck: check.Ref(), Groups: []gce.Key{zone.Key("x")}}
	regional := &gce.HealthCheck{Key: region.Key("x"), Port: 80, Path: "/", Probing: probing}
	outer := &gce.BackendService{
		Key: region.Key("outer"), External: true, Protocol: "tcp", HealthCheck: regional.Ref(), EndpointGroups: []gce.Key{zone.Key("x")},
	}
	ipv6 := gce.IPPool{Tier: gce.TierPremium, IPv6: true, Subnet: region.Key("sub")}
	return []gce.Resource{
		regional, &gce.EndpointGroup{Key: zone.Key("x"), Network: network, Subnet: region.Key("sub")}, outer,
		&gce.Address{Key: region.Key("ipv6"), IPPool: ipv6},
		&gce.ForwardingRule{Key: region.Key("ipv6"), IPPool: ipv6, Ports: web, Target: outer.Ref()},
		legacy, check, &gce.InstanceGroup{Key: zone.Key("x"), Network: network}, targetPool, service,
		&gce.Address{Key: region.Key("outside"), IPPool: outside},
		&gce.Address{Key: region.Key("inside"), IPPool: inside},
		&gce.ForwardingRule{Key: region.Key("outside"), IPPool: outside, IP: "outside", Ports: web, Target: targetPool.Ref()},
		&gce.ForwardingRule{Key: region.Key("inside"), IPPool: inside, IP: "inside", Ports: web, Target: service.Ref(), Network: network},
		&gce.ForwardingRule{Key: region.Key("ephemeral"), IPPool: outside, Ports: web, Target: targetPool.Ref()},
		&gce.Firewall{Key: project.Key("x"), Network: network, Allowed: web, TargetTags: []string{"node"}},
		&gce.Route{Key: project.Key("x"), Network: network, Destination: netip.MustParsePrefix("100.64.0.0/24"), NextHop: vm},
	}
}

func changed[T any](resource *T, change func(*T)) *T {
	next := *resource
	change(&next)
	return &next
}

// updateInEveryWay makes each of the calls that an update of a resource can lead to.
func (w *world) updateInEveryWay(resource gce.Resource) {
	update := func(old, next gce.Resource) { w.must(w.client.Update(w.Context(), old, next)) }
	switch r := resource.(type) {
	case *gce.HealthCheck:
		update(r, r)
		update(changed(r, func(h *gce.HealthCheck) { h.Port = 0 }), r)
	case *gce.Firewall:
		update(r, r)
		update(changed(r, func(f *gce.Firewall) { f.Tampered = true }), r)
	case *gce.ForwardingRule:
		update(r, changed(r, func(next *gce.ForwardingRule) {
			next.GlobalAccess, next.Labels = r.Internal, gce.Labels{"team": "a"}
			if r.Target.Kind == gce.KindTargetPool {
				next.Target.Key = pool
			}
		}))
	case *gce.Address:
		update(r, changed(r, func(next *gce.Address) { next.Labels = gce.Labels{"team": "a"} }))
	case *gce.TargetPool, *gce.BackendService:
		update(r, r)
	}
}

type write struct {
	method string
	call   func()
}

// writes makes each of the Client's writes, in an order that works.
func (w *world) writes() []write {
	c, ctx, vms := w.client, w.Context(), []gce.Key{vm}
	each := func(resources []gce.Resource, call func(gce.Resource)) func() {
		return func() {
			for _, resource := range resources {
				call(resource)
			}
		}
	}
	inBothGroups := func(call func(managed gce.Key, prefix string) error) func() {
		return func() { w.must(call(zone.Key("managed"), "z")); w.must(call(region.Key("managed"), "r")) }
	}
	backwards := everyKind()
	slices.Reverse(backwards)
	return []write{
		{"Insert", each(everyKind(), func(r gce.Resource) { w.must(errOf(c.Insert(ctx, r))) })},
		{"Update", each(everyKind(), w.updateInEveryWay)},
		{"AttachEndpoints", func() { w.must(c.AttachEndpoints(ctx, zone.Key("x"), []gce.Endpoint{{VM: vm}})) }},
		{"DetachEndpoints", func() { w.must(c.DetachEndpoints(ctx, zone.Key("x"), []gce.Endpoint{{VM: vm}})) }},
		{"Delete", each(backwards, func(r gce.Resource) { w.must(c.Delete(ctx, r.Ref())) })},
		{"AwaitOperation", func() {
			for _, scope := range []gce.Scope{zone, region, project} {
				operations, err := c.ListRecentOperations(ctx, scope)
				w.must(err)
				w.must(errOf(c.AwaitOperation(ctx, operations[0].Key)))
			}
		}},
		{"AddPoolMembers", func() { w.must(c.AddPoolMembers(ctx, pool, vms)) }},
		{"RemovePoolMembers", func() { w.must(c.RemovePoolMembers(ctx, pool, vms)) }},
		{"AddGroupMembers", func() { w.must(c.AddGroupMembers(ctx, group, vms)) }},
		{"RemoveGroupMembers", func() { w.must(c.RemoveGroupMembers(ctx, group, vms)) }},
		{"SetFirewallTags", func() { w.must(c.SetFirewallTags(ctx, rule, []string{"new"})) }},
		{"CreateInstances", inBothGroups(func(g gce.Key, prefix string) error {
			return c.CreateInstances(ctx, g, []string{prefix + "1", prefix + "2"})
		})},
		{"AbandonInstances", inBothGroups(func(g gce.Key, prefix string) error {
			return c.AbandonInstances(ctx, g, []gce.Key{zone.Key(prefix + "1")})
		})},
		{"DeleteInstances", inBothGroups(func(g gce.Key, prefix string) error {
			return c.DeleteInstances(ctx, g, []gce.Key{{Name: prefix + "2"}})
		})},
	}
}

func TestEveryCallPassesUnderTheRole(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.addManagedGroups()
		w.grant("iam-role.yaml")
		// The first makes no call. The others need a right on the subscription, which is not the project's role to give.
		tried := map[string]bool{"FiltersLocally": true, "PullChanges": true, "CheckSubscription": true}
		for method, read := range w.reads() {
			read()
			tried[method] = true
		}
		for _, write := range w.writes() {
			write.call()
			tried[write.method] = true
		}
		for method := range reflect.TypeFor[*gce.Client]().Methods() {
			if !tried[method.Name] {
				w.Errorf("%s has not been tried under the role; add it to reads or writes", method.Name)
			}
		}
	})
}

func TestTheReadOnlyRoleServesEveryReadAndNoWrite(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.addManagedGroups()
		w.grant("read-only/iam-role.yaml")
		for _, read := range w.reads() {
			read()
		}
		for _, resource := range everyKind() {
			w.wantKind(errOf(w.client.Insert(w.Context(), resource)), gce.ErrForbidden)
			w.wantKind(w.client.Delete(w.Context(), resource.Ref()), gce.ErrForbidden)
		}
	})
}

func TestAnOverwriteKeepsTheFieldsThatAreNotOurs(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.SetAnswers(emulator.Answers{StrictPatches: true})
		w.must(w.Firewalls.Put(&compute.Firewall{
			Name: "x", Disabled: true, TargetServiceAccounts: []string{"other@example.com"},
			Allowed: []*compute.FirewallAllowed{{IPProtocol: "all"}}, LogConfig: &compute.FirewallLogConfig{Enable: true},
		}))
		w.must(w.HealthChecks.Put(&compute.HealthCheck{
			Name: "x", Type: "TCP", TcpHealthCheck: &compute.TCPHealthCheck{}, LogConfig: &compute.HealthCheckLogConfig{Enable: true},
		}))
		for _, resource := range everyKind() {
			if ref := resource.Ref(); ref.Kind == gce.KindFirewall || ref.Kind == gce.KindHealthCheck {
				listing, err := w.client.List(w.Context(), ref.Kind, ref.Scope, gce.Selector{Names: []string{"x"}})
				w.must(err)
				w.must(w.client.Update(w.Context(), listing.Items["x"], resource))
			}
		}
		firewall, check := w.Firewalls.Get("", "x"), w.HealthChecks.Get("", "x")
		equal(w, "the rule's targets", slices.Concat(firewall.TargetTags, firewall.TargetServiceAccounts), []string{"node"})
		equal(w, "whether the rule is disabled", firewall.Disabled, false)
		equal(w, "the check's type", check.Type, "HTTP")
		equal(w, "logging", []bool{firewall.LogConfig.Enable, check.LogConfig.Enable}, []bool{true, true})
	})
}
