package emulator

import (
	"fmt"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

// A group is load-balanced while it is a backend of a backend service, and a
// VM may be in only one such group.

// balancedGroups returns the groups that are backends of the services.
func balancedGroups(services []*compute.BackendService) map[key]bool {
	groups := map[key]bool{}
	for _, service := range services {
		for _, backend := range service.Backends {
			if k, err := parseReference("", backend.Group, "", zonal, "instanceGroups"); err == nil {
				groups[k] = true
			}
		}
	}
	return groups
}

func (e *Emulator) servicesExcept(link string) []*compute.BackendService {
	return e.BackendServices.store.where(func(service *compute.BackendService) bool { return service.SelfLink != link })
}

// checkBalancedOnce refuses the named VMs in a balanced group if another has one of them.
func (e *Emulator) checkBalancedOnce(balanced map[key]bool, group key, names []string) error {
	for other := range balanced {
		if !balanced[group] || other == group || other.place != group.place {
			continue
		}
		for _, name := range names {
			if _, found := slices.BinarySearch(e.groupMembers[other], name); found {
				return badRequest("instanceInMultipleLoadBalancedIgs", "INSTANCE_IN_MULTIPLE_LOAD_BALANCED_IGS", fmt.Sprintf(
					"Validation failed for instance '%s': instance may belong to at most one load-balanced instance group.",
					group.key("instances", name).path()))
			}
		}
	}
	return nil
}

// checkGroupsDisjoint checks the groups of a service that is about to be stored at k.
func (e *Emulator) checkGroupsDisjoint(k key, service *compute.BackendService) error {
	balanced := balancedGroups(append(e.servicesExcept(k.link()), service))
	for group := range balancedGroups([]*compute.BackendService{service}) {
		if err := e.checkBalancedOnce(balanced, group, e.groupMembers[group]); err != nil {
			return err
		}
	}
	return nil
}

func (e *Emulator) groupInUse(k key) error {
	return inUseByAny(k, e.BackendServices.store.links(hasBackend(k)))
}

func hasBackend(group key) func(*compute.BackendService) bool {
	link := group.link()
	return func(service *compute.BackendService) bool {
		return slices.ContainsFunc(service.Backends, func(b *compute.Backend) bool { return b.Group == link })
	}
}
