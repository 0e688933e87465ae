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
