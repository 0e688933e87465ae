package loadbalancers_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const typeAnnotation = "networking.gke.io/load-balancer-type"

// nearlyInternal holds annotations that are surely meant to ask for an internal load balancer.
var nearlyInternal = map[string]edit{
	"upper case":     annotate(typeAnnotation, "INTERNAL"),
	"trailing space": annotate(typeAnnotation, "Internal "),
	"quotes":         annotate(typeAnnotation, `"Internal"`),
	"a line end":     annotate(typeAnnotation, "Internal\r\n"),
	"the key's case": annotate("networking.gke.io/Load-Balancer-Type", "Internal"),
	"the older key":  annotate("cloud.google.com/load-balancer-type", "INTERNAL"),
}

func TestANewServiceThatIsNearlyInternalIsRefused(t *testing.T) {
	for name, typo := range nearlyInternal {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.startWithNodes()
				w.create("db", typo)
				w.expectProblem("db", "InvalidConfiguration", `"Internal"`)
				w.expectLeft()
			})
		})
	}
}

func TestALiveLoadBalancerIsNotFlippedByANearlyRightType(t *testing.T) {
	for name, typo := range nearlyInternal {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(w *world, kind edit) {
				w.startWithNodes()
				lb := w.create("db", kind)
				scheme := w.rule(lb).LoadBalancingScheme
				w.ResetCounts()
				w.change("db", external, typo)
				w.expectProblem("db", "AnnotationIgnored", "stays "+strings.ToLower(scheme))
				expect(w, "writes", w.GCE.Counts().Writes, 0)
				w.expectRest()
			})
		})
	}
}

func TestANearlyRightAnnotationGivesTheCleanResultOrAMessage(t *testing.T) {
	for name, c := range map[string]struct {
		kind       edit
		key, value string
		typos      []string
	}{
		"tier":          {external, tier, "Standard", []string{"standard", "STANDARD", " Standard\n", `"Standard"`}},
		"subnet":        {internal, subnet, "other", []string{"Other", "other ", `'other'`}},
		"global access": {internal, globalAccess, "true", []string{"True", "true ", "yes"}},
		"sharing":       {internal, share, "true", []string{"TRUE", `"true"`}},
		"sources": {external, corev1.AnnotationLoadBalancerSourceRangesKey, "192.0.2.0/24",
			[]string{" 192.0.2.0/24\n", `"192.0.2.0/24"`, "192.0.2.0/24,"}},
	} {
		t.Run(name, func(t *testing.T) {
			var clean []string
			transition{to: []edit{c.kind, annotate(c.key, c.value)}}.begin(t, func(w *world, _ string) {
				w.Pass(settle)
				w.expectServed("web")
				clean = w.outline()
			})
			prefix, rest, _ := strings.Cut(c.key, "/")
			typos := []edit{annotate(prefix+"/"+strings.ToUpper(rest), c.value)}
			for _, typo := range c.typos {
				typos = append(typos, annotate(c.key, typo))
			}
			for _, typo := range typos {
				transition{to: []edit{c.kind, typo}}.begin(t, func(w *world, _ string) {
					w.Pass(settle)
					if w.webReady().Reason == "Serving" && len(w.service("web").Status.Conditions) == 1 {
						expect(w, "resources", w.outline(), clean)
					} else if name == "sources" {
						expect(w, "what is served", w.webTraffic(), nil)
					}
				})
				transition{from: []edit{c.kind, annotate(c.key, c.value)}, to: []edit{c.kind, typo}}.begin(t, func(w *world, ip string) {
					before := w.webTraffic()
					w.Pass(settle)
					expect(w, "the IP of a live load balancer", w.ip("web"), ip)
					if w.service("web").Annotations[c.key] != "yes" {
						expect(w, "what a live load balancer serves", w.webTraffic(), before)
					}
				})
			}
		})
	}
}

// The load balancer is what cloud-provider-gcp would make of the Service, since a guess could change one that serves.
func TestAMisspeltAnnotationIsNamedAndChangesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		typo  edit
		meant string
	}{
		"a lost hyphen":     {annotate("networking.gke.io/loadbalancer-type", "Internal"), typeAnnotation},
		"swapped letters":   {annotate("networking.gke.io/Load-Balancer-Tpye", "Internal"), typeAnnotation},
		"a misspelt domain": {annotate("network.gke.io/load-balancer-type", "Internal"), typeAnnotation},
		"another's domain":  {annotate("networking.gke.io/network-tier", "Standard"), tier},
		"the source ranges": {
			annotate("service.beta.kubernetes.io/load-balancer-source-range", "192.0.2.0/24"),
			corev1.AnnotationLoadBalancerSourceRangesKey,
		},
		"a pause":          {annotate("gce-reconciler.dev/pause", "true"), "gce-reconciler.dev/paused"},
		"the type's value": {annotate(typeAnnotation, "Interal"), `"Internal"`},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.startWithNodes()
				lb := w.create("web", test.typo)
				w.expectProblem("web", "AnnotationIgnored", test.meant)
				expect(w, "the Ready condition", w.webReady().Reason, "Serving")
				expect(w, "the scheme", w.rule(lb).LoadBalancingScheme, "EXTERNAL")
				w.expectRest()
			})
		})
	}
}

func TestTheAnnotationsOfOthersAreNotTakenForMisspellings(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		w.create("web",
			annotate("cloud.google.com/neg", `{"ingress":true}`), annotate("cloud.google.com/neg-status", "{}"),
			annotate("service.beta.kubernetes.io/aws-load-balancer-type", "nlb"),
			annotate("service.beta.kubernetes.io/do-loadbalancer-type", "REGIONAL"),
			annotate("example.com/load-balancer-type", "fast"), annotate("cluster.x-k8s.io/paused", ""), annotate("labels", "x"),
			annotate(typeAnnotation, "External"),
			// This one is misspelt, but the user has since added the right key.
			annotate("cloud.google.com/network-teir", "Premium"), annotate(tier, "Premium"))
		w.expectServed("web")
		expect(w, "Warnings", w.Events("AnnotationIgnored"), nil)
	})
}
