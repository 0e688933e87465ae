package gce_test

import (
	"errors"
	"net/netip"
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func (w *world) wantKind(err error, want gce.ErrorKind) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Errorf("got %v, want an error of the kind %s", err, want)
	}
}

func TestAPolicysRefusalIsNotAStaleFingerprint(t *testing.T) {
	for _, inOperation := range []bool{false, true} {
		run(t, gce.Options{}, func(w *world) {
			w.SetPolicy(emulator.Policy{NoExternalRules: true, InOperation: inOperation})
			_, err := w.client.Insert(w.Context(), &gce.ForwardingRule{
				Key: region.Key("web"), Ports: []gce.PortRange{gce.AllPorts("tcp")},
				Target: gce.Ref{Kind: gce.KindTargetPool, Key: pool},
			})
			w.wantKind(err, gce.ErrForbidden)
			w.wantCalls("forwardingRules.insert", 1)
		})
	}
}

func TestA412OnAPatchIsStaleUnlessItNamesAConstraint(t *testing.T) {
	for message, want := range map[string]gce.ErrorKind{
		"Invalid fingerprint.": gce.ErrStale,
		"Constraint constraints/compute.disableGlobalLoadBalancing violated.": gce.ErrForbidden,
	} {
		run(t, gce.Options{}, func(w *world) {
			w.must(w.BackendServices.Put(&compute.BackendService{Name: "service"}))
			w.Inject(emulator.Fault{Method: "regionBackendServices.patch", Status: 412, Message: message})
			service := &gce.BackendService{Key: region.Key("service")}
			w.wantKind(w.client.Update(w.Context(), service, service), want)
		})
	}
}

func TestARouteThatMustWaitForAPeeringIsBusyNotInvalid(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.SetPeeringInProgress(true)
		_, err := w.client.Insert(w.Context(), &gce.Route{
			Key: project.Key("route"), Network: project.Key("net"),
			Destination: netip.MustParsePrefix("100.64.0.0/24"), NextHop: vm,
		})
		w.wantKind(err, gce.ErrBusy)
	})
}
