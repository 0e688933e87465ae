package model

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// Peer is a Service as the other Services, and the shared parts, see it.
type Peer struct {
	Service *corev1.Service
	Gone    bool
	Memory  Memory
	Running []Step
}

// Holds reports whether the Service may have parts of a kind that passes a test.
func (p Peer) Holds(test func(names.Kind) bool) bool {
	return slices.ContainsFunc(p.Memory.kinds, test)
}

// leaves reports whether the Service's own parts have gone, and it waits for these shared ones to follow.
func (p Peer) leaves(set SharedSet) bool { return p.Memory.generations[set] > 0 }

// SameToOthers reports whether a change from one Memory to another is of no interest to other passes.
func (m Memory) SameToOthers(other Memory) bool {
	return slices.Equal(m.kinds, other.kinds) && maps.Equal(m.generations, other.generations) &&
		m.holdsQuota == other.holdsQuota && m.guarded == other.guarded && m.notes.Convertible == other.notes.Convertible &&
		len(m.record.Rules) == len(other.record.Rules)
}

// withFinalizers returns the Service as it would be if nobody but us had removed our finalizers.
func (p Peer) withFinalizers() *corev1.Service {
	service := *p.Service
	if p.Gone {
		service.DeletionTimestamp, service.Finalizers = &metav1.Time{}, nil
	}
	for _, kind := range p.Memory.kinds {
		if !kind.Holds(&service) {
			service.Finalizers = append(slices.Clip(service.Finalizers), kind.Finalizer())
		}
	}
	return &service
}

// anyPeer reports whether some other Service passes a test.
func (p *servicePlanner) anyPeer(test func(*Peer) bool) bool {
	for uid, peer := range p.peers {
		if uid != p.service.UID && test(peer) {
			return true
		}
	}
	return false
}

// anyServedPeer reports whether some other Service that wants a load balancer passes a test.
func (p *servicePlanner) anyServedPeer(test func(*corev1.Service) bool) bool {
	return p.anyPeer(func(peer *Peer) bool { return test(peer.Service) && p.Serves(peer.withFinalizers()) })
}

// awaitNamesake holds a Service back while an earlier one of the same name has parts, since those of ingress-gce's kinds have the same names.
func (p *servicePlanner) awaitNamesake() error {
	if !p.in.Gone && p.anyPeer(func(peer *Peer) bool {
		return peer.Gone && peer.Holds(names.Kind.OfIngressGCE) && names.Key(peer.Service) == names.Key(p.service)
	}) {
		return p.waitForPeers("the load balancer of an earlier Service of this name to be deleted")
	}
	return nil
}

func (p *servicePlanner) waitForPeers(on string) error {
	p.result.WaitsForPeers = true
	return waiting{on: on}
}
