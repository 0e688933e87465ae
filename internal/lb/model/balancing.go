package model

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	weightsAnnotation  = "networking.gke.io/weighted-load-balancing"
	drainingAnnotation = "gce-reconciler.dev/connection-draining-seconds"
	loggingAnnotation  = "gce-reconciler.dev/logging-sample-rate"
	// tcpDrainingSeconds is ingress-gce's default. Other protocols are not drained.
	tcpDrainingSeconds = 30
)

// parseBalancing reads the optional settings of a backend service.
func (s *spec) parseBalancing(internal bool) error {
	switch a := s.annotation(weightsAnnotation); {
	case a.plain() == "":
	case a.plain() != "pods-per-node":
		s.ignore(a, "pods-per-node")
	case s.localPort == 0:
		s.ignoreIfPresent(weightsAnnotation, "only the Local traffic policy tells how many Pods a Node has")
	default:
		s.balancing.Weighted = true
	}
	if distribution := s.from.Spec.TrafficDistribution; internal && distribution != nil {
		s.balancing.ZonalAffinity = *distribution == corev1.ServiceTrafficDistributionPreferSameZone || *distribution == "PreferClose"
	}
	if a := s.annotation(drainingAnnotation); a.present {
		seconds, err := strconv.ParseInt(a.plain(), 10, 64)
		if err != nil || seconds < 0 || seconds > gce.MaxDrainingSeconds {
			return a.invalid("want a whole number of seconds from 0 to 3600")
		}
		s.balancing.DrainingSeconds, s.sets = seconds, append(s.sets, drainingAnnotation)
	}
	if a := s.annotation(loggingAnnotation); a.present {
		rate, err := strconv.ParseFloat(a.plain(), 32)
		if err != nil || math.IsNaN(rate) || rate < 0 || rate > 1 {
			return a.invalid("want the share of connections to log, from 0 to 1")
		}
		s.balancing.LogSampleRate, s.sets = rate, append(s.sets, loggingAnnotation)
	}
	return nil
}

// balancing returns the settings for a backend service, which is nil if it is yet to be made. Draining and
// logging that somebody has set by hand stay, until an annotation sets them. When that goes, they get their defaults.
func (p *servicePlanner) balancing(old *gce.BackendService) *gce.Balancing {
	var now gce.Balancing
	if old != nil && old.Balancing != nil {
		now = *old.Balancing
	}
	next := p.spec.balancing
	switch {
	case slices.Contains(p.spec.sets, drainingAnnotation):
	case old != nil && !p.Memory.notes.sets(drainingAnnotation):
		next.DrainingSeconds = now.DrainingSeconds
	case slices.Equal(p.spec.protocols(), []string{"tcp"}):
		next.DrainingSeconds = tcpDrainingSeconds
	}
	if !p.Memory.notes.sets(loggingAnnotation) {
		next.LogSampleRate = now.LogSampleRate
	}
	// ingress-gce acts on these two only behind flags.
	differs := next.Weighted != now.Weighted || next.ZonalAffinity != now.ZonalAffinity
	if old != nil && differs && publishedIP(p.service) != "" && p.inherits("balancing", fmt.Sprint(next.Weighted, next.ZonalAffinity)) {
		next.Weighted, next.ZonalAffinity = now.Weighted, now.ZonalAffinity
		p.noticef(ReasonAnnotationIgnored, "weights (%t) and zonal affinity (%t) stay as they were when we took the load balancer over, "+
			"until the annotation %s or spec.trafficDistribution changes", now.Weighted, now.ZonalAffinity, weightsAnnotation)
	}
	return &next
}

// forgetUnsetBalancing keeps out of Memory.applied the values that we only copy from GCE, since they are not ours to defend.
func (p *servicePlanner) forgetUnsetBalancing() {
	for annotation, field := range map[string]string{drainingAnnotation: "drainingSeconds", loggingAnnotation: "logSampleRate"} {
		if slices.Contains(p.spec.sets, annotation) {
			continue
		}
		for _, fields := range p.Memory.applied {
			delete(fields, field)
		}
	}
}

// splitOffBalancing takes the optional settings out of a step on a backend service, and returns one further step
// for each. GCE may refuse one, and that must hold up neither the load balancer nor the other settings.
func (p *servicePlanner) splitOffBalancing(s Step) (needed, optional []Step) {
	next, writes := s.Next.(*gce.BackendService)
	if !writes || next.Balancing == nil || s.Action == Replace {
		return []Step{s}, nil
	}
	plain := *next
	if s.Action == Create {
		plain.Balancing = &gce.Balancing{DrainingSeconds: next.Balancing.DrainingSeconds}
		return []Step{p.newStep(Create, nil, &plain)}, nil
	}
	plain.Balancing = nil
	old, wanted := s.Old.(*gce.BackendService), *next.Balancing
	if len(gce.Diff(old, &plain)) > 0 {
		return []Step{p.newStep(Update, old, &plain)}, nil
	}
	for _, change := range []func(*gce.Balancing){
		func(b *gce.Balancing) { b.DrainingSeconds = wanted.DrainingSeconds },
		func(b *gce.Balancing) { b.LogSampleRate = wanted.LogSampleRate },
		func(b *gce.Balancing) { b.Weighted = wanted.Weighted },
		func(b *gce.Balancing) { b.ZonalAffinity = wanted.ZonalAffinity },
	} {
		one := *old
		one.Balancing = &gce.Balancing{}
		if old.Balancing != nil {
			*one.Balancing = *old.Balancing
		}
		change(one.Balancing)
		if step := p.newStep(Update, old, &one); len(step.Changes) > 0 {
			optional = append(optional, step)
		}
	}
	return nil, optional
}
