package crosscheck

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// checkTags finds tags that no VM has, and tags that would cut off a VM which our firewall rules reach now.
func (e *evidence) checkTags() result {
	if len(e.NodeTags) == 0 || e.SkipFirewalls || !e.LoadBalancers {
		return confirmed
	}
	if len(e.ownedServices()) == 0 {
		return unused
	}
	members, hostsPending := e.vms(hosts.Eligible)
	missed := slices.DeleteFunc(slices.Clone(members), func(host nodeVM) bool { return hasAny(host.vm, e.NodeTags) })
	if len(missed) == len(members) {
		return e.noHostIsTagged(members, hostsPending)
	}

	rules, rulesPending := e.firewalls()
	switch {
	case slices.ContainsFunc(rules, e.hasNodeTags) || (len(rules) == 0 && !rulesPending):
		return confirmed
	case rulesPending || hostsPending:
		return unchecked
	}
	for _, host := range missed {
		for _, rule := range rules {
			if hasAny(host.vm, rule.resource.TargetTags) {
				return e.contradicted(settings.Tags, host.node, fmt.Sprintf(
					"VM %s has only the tags %v, and firewall rule %s, which has %v, would no longer reach it",
					host.vm.Name, host.vm.Tags, rule.resource.Name, rule.resource.TargetTags))
			}
		}
	}
	return confirmed
}

func (e *evidence) noHostIsTagged(members []nodeVM, pending bool) result {
	switch {
	case pending:
		return unchecked
	case len(members) == 0 && slices.ContainsFunc(e.nodes(), hosts.Eligible) && e.readDenied:
		return e.hostsAreUnreadable()
	case len(members) == 0:
		return unconfirmed
	}
	return e.contradicted(settings.Tags, members[0].node, fmt.Sprintf(
		"no VM behind the load balancers has such a tag: VM %s has %v", members[0].vm.Name, members[0].vm.Tags))
}

// hostsAreUnreadable is for when we may read no VM. The tags cannot be checked then,
// so a change to the tags of existing firewall rules has to wait.
func (e *evidence) hostsAreUnreadable() result {
	rules, pending := e.firewalls()
	if pending || (len(rules) > 0 && !slices.ContainsFunc(rules, e.hasNodeTags)) {
		return unchecked
	}
	return unconfirmed
}

func (e *evidence) hasNodeTags(rule live[*gce.Firewall]) bool {
	return sets.New(rule.resource.TargetTags...).Equal(sets.New(e.NodeTags...))
}

func hasAny(vm *gce.Instance, tags []string) bool {
	return slices.ContainsFunc(vm.Tags, func(tag string) bool { return slices.Contains(tags, tag) })
}
