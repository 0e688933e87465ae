package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

type edit = func(*testCluster)

func editSpec(change func(*corev1.ServiceSpec)) edit {
	return func(c *testCluster) {
		change(&c.service.Spec)
		c.own.edited = true
	}
}

func annotate(key, value string) edit {
	return func(c *testCluster) {
		metav1.SetMetaDataAnnotation(&c.service.ObjectMeta, key, value)
		c.own.edited = true
	}
}

var (
	internal  = annotate("networking.gke.io/load-balancer-type", "Internal")
	port443   = editSpec(func(s *corev1.ServiceSpec) { s.Ports = []corev1.ServicePort{{Port: 443}} })
	addUDP    = editSpec(func(s *corev1.ServiceSpec) { s.Ports = append(s.Ports, corev1.ServicePort{Protocol: "UDP", Port: 80}) })
	narrow    = editSpec(func(s *corev1.ServiceSpec) { s.LoadBalancerSourceRanges = []string{"192.0.2.0/24"} })
	sticky    = editSpec(func(s *corev1.ServiceSpec) { s.SessionAffinity = corev1.ServiceAffinityClientIP })
	local     = editSpec(func(s *corev1.ServiceSpec) { s.ExternalTrafficPolicy, s.HealthCheckNodePort = "Local", 31000 })
	clusterIP = editSpec(func(s *corev1.ServiceSpec) { s.Type = corev1.ServiceTypeClusterIP })
)

func restart(c *testCluster) { c.own = progress{memory: NewMemory(c.service, c.Options)} }

func adopt(c *testCluster) {
	delete(c.service.Annotations, names.AppliedAnnotation)
	restart(c)
}

func lose(kind gce.Kind) edit {
	return func(c *testCluster) { delete(c.resources, c.regional(kind, string(names.Of(testUID)))) }
}

func editFirewall(change func(*gce.Firewall)) edit {
	return func(c *testCluster) {
		firewall := *part[*gce.Firewall](c.resources, c.firewallRef(names.Of(testUID).TrafficFirewall()))
		change(&firewall)
		c.resources.add(&firewall)
	}
}

var openToOthers = editFirewall(func(firewall *gce.Firewall) { firewall.Sources = []string{"203.0.113.0/24"} })

// refuse fails each insert of a rule for port 443 whose name is the load balancer's and one of the suffixes.
func refuse(err error, suffixes ...string) edit {
	return func(c *testCluster) {
		c.refuse = func(s Step) error {
			rule, isRule := s.Next.(*gce.ForwardingRule)
			suffix := strings.TrimPrefix(s.Ref().Name, string(names.Of(testUID)))
			if isRule && s.Action == Create && rule.Ports[0].First == 443 && slices.Contains(suffixes, suffix) {
				return fmt.Errorf("refused: %w", err)
			}
			return nil
		}
	}
}

// stallAtDeletion takes a change of port as far as the deletion of the old rule.
func stallAtDeletion(c *testCluster) {
	c.refuse = func(s Step) error { return map[bool]error{true: gce.ErrForbidden}[s.Action == Replace] }
	c.settle(port443)
}

// splitBetweenPools stops a change of affinity on the way back from the spare pool, when one of two rules has moved.
func splitBetweenPools(c *testCluster) {
	lb := names.Of(testUID)
	c.refuse = func(s Step) error {
		if rule, isRule := s.Next.(*gce.ForwardingRule); isRule && rule.Name == lb.Second() && rule.Target.Name == string(lb) {
			return gce.ErrForbidden
		}
		return nil
	}
	c.settle(sticky)
	c.refuse = nil
}

func TestStepsOfAChange(t *testing.T) {
	for name, test := range map[string]struct {
		from, change []edit
		want         []string
	}{
		"nothing":   {},
		"a restart": {change: []edit{restart}},
		"sources":   {change: []edit{narrow}, want: []string{"update firewalls/k8s-fw-LB [sources] for edit"}},
		"drift":     {change: []edit{openToOthers}, want: []string{"update firewalls/k8s-fw-LB [sources] for drift"}},
		"a difference that a new leader finds": {
			change: []edit{openToOthers, restart}, want: []string{"update firewalls/k8s-fw-LB [sources] for drift"},
		},
		"an edit that a new leader finds": {
			change: []edit{narrow, restart}, want: []string{"update firewalls/k8s-fw-LB [sources] for edit"},
		},
		"a difference at adoption": {
			change: []edit{openToOthers, adopt}, want: []string{"update firewalls/k8s-fw-LB [sources] for takeover"},
		},
		"a deleted rule":        {change: []edit{lose(gce.KindForwardingRule)}, want: []string{"create forwardingRules/LB for drift"}},
		"an adopted IP at rest": {change: []edit{lose(gce.KindAddress)}},
		"the port of an adopted IP": {change: []edit{lose(gce.KindAddress), port443}, want: []string{
			"create addresses/LB for edit; update firewalls/k8s-fw-LB [allowed] for edit",
			"create forwardingRules/LB-trial for edit",
			"replace forwardingRules/LB [ports] for edit",
			"create forwardingRules/LB for edit",
			"update firewalls/k8s-fw-LB [allowed] for edit; delete forwardingRules/LB-trial for edit",
		}},
		"a second protocol": {change: []edit{addUDP}, want: []string{
			"update firewalls/k8s-fw-LB [allowed] for edit",
			"create forwardingRules/LB-2 for edit",
		}},
		"the Local policy": {change: []edit{local}, want: []string{
			"create firewalls/k8s-LB-http-hc for edit; create httpHealthChecks/LB for edit",
			"update targetPools/LB [healthCheck] for edit",
		}},
		"external affinity": {change: []edit{sticky}, want: []string{
			"create targetPools/LB-spare for edit",
			"update forwardingRules/LB [target] for edit",
			"replace targetPools/LB [affinity] for edit",
			"create targetPools/LB for edit",
			"update forwardingRules/LB [target] for edit",
			"delete targetPools/LB-spare for edit",
		}},
		"external affinity, undone while each pool has a rule": {
			from:   []edit{addUDP},
			change: []edit{splitBetweenPools, editSpec(func(s *corev1.ServiceSpec) { s.SessionAffinity = corev1.ServiceAffinityNone })},
			want: []string{
				"update forwardingRules/LB-2 [target] for edit",
				"replace targetPools/LB-spare [affinity] for edit",
				"create targetPools/LB-spare for edit",
				"update forwardingRules/LB [target] for edit; update forwardingRules/LB-2 [target] for edit",
				"replace targetPools/LB [affinity] for edit",
				"create targetPools/LB for edit",
				"update forwardingRules/LB [target] for edit; update forwardingRules/LB-2 [target] for edit",
				"delete targetPools/LB-spare for edit",
			},
		},
		"internal affinity": {
			from: []edit{internal}, change: []edit{sticky}, want: []string{"update backendServices/LB [affinity] for edit"},
		},
		"global access": {
			from: []edit{internal}, change: []edit{annotate(globalAccessAnnotation, "true")},
			want: []string{"update forwardingRules/LB [globalAccess] for edit"},
		},
		"the type": {change: []edit{clusterIP}, want: []string{
			"delete forwardingRules/LB for deletion",
			"delete addresses/LB for deletion; delete targetPools/LB for deletion",
			"delete firewalls/k8s-fw-LB for deletion",
		}},
		"a rule that is invalid, though its trial is not": {change: []edit{port443, refuse(gce.ErrInvalid, "")}, want: []string{
			"update firewalls/k8s-fw-LB [allowed] for edit",
			"create forwardingRules/LB-trial for edit",
			"replace forwardingRules/LB [ports] for edit",
			"create forwardingRules/LB for edit",
			"create forwardingRules/LB for restore",
			"delete forwardingRules/LB-trial for edit",
		}},
		"an affinity edit after that": {
			change: []edit{func(c *testCluster) { c.settle(port443, refuse(gce.ErrInvalid, "")) }, sticky},
			want:   []string{"create targetPools/LB-spare for edit"},
		},
		"an invalid edit while a trial rule exists": {
			change: []edit{stallAtDeletion, annotate(tierAnnotation, "Gold")},
			want:   []string{"delete forwardingRules/LB-trial for edit"},
		},
		"a restart after that": {change: []edit{func(c *testCluster) {
			c.settle(port443, refuse(gce.ErrInvalid, ""))
		}, restart}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newTestCluster(t)
			c.settle(test.from...)
			if publishedIP(c.service) == "" {
				t.Fatalf("the Service is not served before the change: %+v", c.service.Status)
			}
			passes := c.settle(test.change...)
			c.expectPasses(passes, test.want)
		})
	}
}

func TestATrialRuleMakesWayForANewPool(t *testing.T) {
	c := newTestCluster(t)
	c.settle(internal)
	annotate("networking.gke.io/load-balancer-type", "External")(c)
	stallAtDeletion(c)
	c.refuse = nil
	passes := c.settle(sticky)
	c.expectPasses(passes[:min(len(passes), 2)], []string{
		"delete forwardingRules/LB-trial for edit",
		"replace targetPools/LB [affinity] for edit",
	})
}

func TestWhatHoldsAChangeBack(t *testing.T) {
	withHosts := func(keep bool) edit {
		return func(c *testCluster) {
			untagged := filter([]hosts.Host{{VM: c.Hosts.Hosts[0].VM}}, func(hosts.Host) bool { return keep })
			c.Hosts = hosts.NewSet(untagged, nil)
		}
	}
	foreign := editFirewall(func(firewall *gce.Firewall) { firewall.Description = "the security team's" })
	deleteFirewall := func(c *testCluster) { delete(c.resources, c.firewallRef(names.Of(testUID).TrafficFirewall())) }
	for name, test := range map[string]struct {
		change         []edit
		reason, phrase string
	}{
		"a policy":             {[]edit{port443, refuse(gce.ErrForbidden, "", "-trial")}, ReasonGCEError, "carries none"},
		"the quota":            {[]edit{port443, refuse(gce.ErrQuota, "", "-trial")}, ReasonQuota, "carries none"},
		"somebody else's name": {[]edit{port443, foreign}, ReasonNameTaken, "security team"},
		"no target tag":        {[]edit{port443, deleteFirewall, withHosts(true)}, ReasonNoTags, "node-tags"},
		"no hosts":             {[]edit{withHosts(false)}, ReasonNoHosts, "no Nodes"},
		"an unknown tier":      {[]edit{port443, annotate(tierAnnotation, "Gold")}, ReasonInvalid, "Gold"},
		"a nearly right tier":  {[]edit{annotate(tierAnnotation, "standard")}, ReasonAnnotationIgnored, `"Standard"`},
		"an IP that is not reserved": {
			[]edit{editSpec(func(s *corev1.ServiceSpec) { s.LoadBalancerIP = "203.0.113.9" })}, ReasonIPUnavailable, "203.0.113.9",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newTestCluster(t)
			c.settle()
			ref := c.regional(gce.KindForwardingRule, string(names.Of(testUID)))
			before := c.resources[ref]
			passes := c.settle(test.change...)
			if c.resources[ref] != before {
				t.Errorf("the rule in use was written, in the passes %q", passes)
			}
			if got := Degraded(c.service); got.Reason != test.reason || !strings.Contains(got.Message, test.phrase) {
				t.Errorf("the condition is %s: %q, want %s with %q", got.Reason, got.Message, test.reason, test.phrase)
			}
		})
	}
}

func TestARecordThatIsNotOursRestoresNothing(t *testing.T) {
	lb := names.Of(testUID)
	const format = `{"rules":[{"name":%q,"ip":%q,"ports":[{"protocol":"tcp","first":22,"last":22}],` +
		`"targetKind":"targetPools","target":%q,"tier":"PREMIUM"}],"goal":["0"]}`
	for name, text := range map[string]string{
		"not JSON":            "\ufeff{",
		"another rule":        fmt.Sprintf(format, "theirs", "203.0.113.9", lb),
		"another target":      fmt.Sprintf(format, lb.Second(), "203.0.113.9", "theirs"),
		"something but an IP": fmt.Sprintf(format, lb.Second(), "projects/x/addresses/y", lb),
	} {
		t.Run(name, func(t *testing.T) {
			c := newTestCluster(t)
			c.settle()
			// A record is acted on when the Service asks for something that cannot be had.
			c.expectPasses(c.settle(annotate(names.RecordAnnotation, text), annotate(tierAnnotation, "Gold"), restart), nil)
			if left, stays := c.service.Annotations[names.RecordAnnotation]; stays {
				t.Errorf("the annotation is still %q", left)
			}
		})
	}
}
