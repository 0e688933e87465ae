package nodevm

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// ErrWrongNodeIP means that the only VM of the Node's name lacks the address which the kubelet was given.
var ErrWrongNodeIP = errors.New("the kubelet's --node-ip does not fit")

// search looks for the VM of a Node that does not say in which zone it is.
type search struct {
	view     *gcecache.View
	project  string
	node     *corev1.Node
	since    time.Time
	reported reported
}

func (s search) byName() Match {
	named := s.view.FindInstance(s.project, ShortName(s.node.Name), s.since)
	match := s.choose("name", named)
	switch {
	case s.reported.contradicts(match.VM) && Uninitialized(s.node):
		return s.resolveMismatch(match)
	case len(named.Found) > 0 || named.Pending || named.Outage == gcecache.ZoneDelayed:
		// A search by hostname lists whole zones, so it is made only when no VM has the name.
		return match
	}
	// While a zone is down, a VM found by hostname counts, but finding none does not show that there is none.
	host := s.byHostname()
	if named.Err != nil && host.State != gcecache.Present && host.IdentityErr == nil {
		return match
	}
	return host
}

// choose picks the Node's VM from those that have its name or hostname.
func (s search) choose(by string, vms gcecache.Search[*gce.Instance]) Match {
	proven := slices.DeleteFunc(slices.Clone(vms.Found), func(vm *gce.Instance) bool { return !s.reported.matches(vm) })
	switch {
	case vms.Pending:
		return Match{}
	case len(proven) == 1:
		return found(proven[0])
	case len(vms.Found) > 1:
		return Match{IdentityErr: fmt.Errorf(
			"the Node's name matches more than one VM by %s (%s, %s); set spec.providerID, for example with the kubelet's --provider-id",
			by, ProviderID(vms.Found[0].Key), ProviderID(vms.Found[1].Key))}
	case len(vms.Found) == 0 && vms.Complete():
		return Match{State: gcecache.Absent}
	case len(vms.Found) == 0 || vms.Outage == gcecache.ZoneDelayed:
		return Match{Err: vms.Err}
	case vms.Outage == gcecache.ZoneDown && (!vms.Found[0].Running() || s.reported.contradicts(vms.Found[0])):
		// This VM is unlikely to be the Node's, and the right one may be in the zone that is down.
		return Match{Err: vms.Err}
	case vms.Outage == gcecache.ZoneDown:
		match := found(vms.Found[0])
		match.SkippedZone = vms.Err
		return match
	default:
		return found(vms.Found[0])
	}
}

// resolveMismatch decides on the only VM with a joining Node's name, when that VM lacks the kubelet's addresses.
func (s search) resolveMismatch(match Match) Match {
	if s.reported.configured || ShortName(s.node.Name) != s.node.Name {
		switch host := s.byHostname(); {
		case s.reported.matches(host.VM):
			return host
		case host.State == gcecache.Unknown && host.IdentityErr == nil && !gcecache.Failed(host.Err):
			return host
		}
	}
	if s.reported.configured {
		return Match{IdentityErr: fmt.Errorf("%w VM %s, which has none of %v", ErrWrongNodeIP, ProviderID(match.Key), s.reported.ips)}
	}
	// No other VM explains the address. A kubelet without --node-ip guesses, and may
	// have picked a VPN's address. cloud-provider-gcp overwrites it, and so do we.
	return match
}

func (s search) byHostname() Match {
	hostname := s.node.Name
	hosts := s.view.FindHostname(s.project, hostname, s.since)
	vms := gcecache.Search[*gce.Instance]{Pending: hosts.Pending, Err: hosts.Err, Outage: hosts.Outage}
	for _, key := range hosts.Found {
		switch vm := s.view.Instance(key, s.since); {
		case vm.State == gcecache.Unknown:
			return Match{Err: vm.Err}
		case vm.State == gcecache.Present && (vm.Value.Hostname == hostname || ShortName(vm.Value.Hostname) == hostname):
			vms.Found = append(vms.Found, vm.Value)
		default:
			// The hostname may have moved to another VM since it was listed.
			s.view.FindHostname(s.project, hostname, vm.AsOf)
			return Match{}
		}
	}
	return s.choose("hostname", vms)
}

func found(vm *gce.Instance) Match { return Match{State: gcecache.Present, VM: vm, Key: vm.Key} }
