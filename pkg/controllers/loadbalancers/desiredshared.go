package loadbalancers

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// servable leaves out the Services that we refuse. What they use is kept, but nothing is made for them.
func servable(services []*corev1.Service) []spec {
	var specs []spec
	for _, service := range services {
		if s, err := parseSpec(service); err == nil {
			specs = append(specs, s)
		}
	}
	return specs
}

// desiredShared returns the shared parts that these Services, all of one kind, ask for.
func (s site) desiredShared(kind names.Kind, specs []spec, have parts, backends backends, widen bool) parts {
	want := parts{}
	for _, group := range backends.absent {
		want.add(&gce.InstanceGroup{Key: group, Network: s.network})
	}
	check := newCheck(s.checkRef(kind, s.id.HealthCheck()), "", s.CheckPort, s.CheckPath)
	for _, spec := range specs {
		if spec.localPort == 0 {
			want.add(check)
		}
		if spec.sharesBackend {
			ref := s.sharedBackendRef(spec)
			want.add(&gce.BackendService{
				Key: ref.Key, Protocol: spec.protocols()[0], Affinity: spec.gceAffinity(),
				HealthCheck: check.Ref(), Groups: backends.groupsFor(part[*gce.BackendService](have, ref)),
			})
		}
	}
	if want.has(check.Ref()) {
		want.add(s.sharedCheckFirewall(kind, have, widen))
	}
	return want
}

func (s site) sharedBackendRef(spec spec) gce.Ref {
	return s.regional(gce.KindBackendService, s.id.BackendService(spec.protocols()[0], spec.affinity))
}

func (s site) sharedCheckFirewall(kind names.Kind, have parts, widen bool) *gce.Firewall {
	firewall := s.newCheckFirewall(s.checkFirewallRef(kind, s.id), s.CheckPort, have)
	if kind == names.Internal {
		return firewall
	}
	firewall.Description = s.id.Description()
	// cloud-provider-gcp ties this rule to the IP of whichever Service wrote it.
	// That waits for a real change, so that adoption writes nothing.
	old := part[*gce.Firewall](have, firewall.Ref())
	if old != nil && !widen && len(old.Destinations) == 1 && !strings.Contains(old.Destinations[0], "/") {
		tied := *firewall
		tied.Destinations = old.Destinations
		if _, differs := change(old, &tied); !differs {
			return &tied
		}
	}
	return firewall
}
