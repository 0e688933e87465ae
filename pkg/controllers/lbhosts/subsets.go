package lbhosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// The sizes of subsets are ingress-gce's, so that one which it has chosen needs no write.
const (
	leastInternal, mostInternal = 24, 25
	// An external subset under the Cluster policy has a host for each Pod, and at least leastPerGroup in each group.
	leastPerGroup, mostExternal = 3, 250
	// An internal load balancer ignores the backends past 250.
	mostInternalLocal, mostExternalLocal = 250, 3000
)

// endpointGroups are those that a Service's backend services use.
type endpointGroups struct {
	known []gcecache.Answer[*gce.EndpointGroup]
	// count includes those that are not known. unread says why one is not.
	count    int
	unread   error
	external bool
}

func (c *Controller) readEndpointGroups(view *gcecache.View, service *corev1.Service) (groups endpointGroups) {
	if !c.services.Uses(service, names.Kind.OnEndpointGroups) {
		return groups
	}
	region, ours := gce.Regional(c.env.Cluster.Project, c.env.Cluster.Region), c.describesService(service)
	backends, waiting := readExisting[*gce.BackendService](view, gce.KindBackendService, region, c.services.PartsOf(service).BackendServices()...)
	if waiting != nil {
		return endpointGroups{unread: waiting}
	}
	var keys []gce.Key
	for _, backend := range backends {
		if ours(backend.Description) {
			keys, groups.external = append(keys, backend.EndpointGroups...), groups.external || backend.External
		}
	}
	for _, key := range slices.Compact(slices.SortedFunc(slices.Values(keys), gce.Key.Compare)) {
		// GCE may drop a VM from its groups when the VM is replaced, so a read from before that does not count.
		group := gcecache.Read[*gce.EndpointGroup](view, gce.Ref{Kind: gce.KindEndpointGroup, Key: key}, c.hosts.Current().ReplacedAt)
		switch {
		case group.State == gcecache.Unknown && gcecache.Failed(group.Err):
			// The loadbalancers controller reads the same groups, and reports it.
			groups.count++
		case group.State == gcecache.Unknown:
			groups.count, groups.unread = groups.count+1, unread("the endpoint group in "+key.Zone, group.Err)
		case group.State == gcecache.Present && c.services.ClusterUID.Names(key.Name) && ours(group.Value.Description):
			groups.count, groups.known = groups.count+1, append(groups.known, group)
		}
	}
	return groups
}

func (c *Controller) describesService(service *corev1.Service) func(description string) bool {
	parts, key := c.services.PartsOf(service), names.Key(service)
	return func(description string) bool { return parts.Describes(description, key) }
}

// syncSubset starts the writes that a Service's endpoint groups need, and does not wait for them. A detach
// lasts for as long as connections are drained, and a Pod that starts meanwhile must get its Node attached.
func (c *Controller) syncSubset(ctx context.Context, view *gcecache.View, service *corev1.Service) error {
	it := item{partSubset, names.Key(service)}
	if !c.services.Uses(service, names.Kind.OnEndpointGroups) {
		c.forgetSubset(it)
		return nil
	}
	// The writes are looked at first. One that ends in between then shows in both, and not in neither.
	state := c.subsets.of(it)
	running := state.runningWrites()
	groups := c.readEndpointGroups(view, service)
	switch {
	case groups.count == 0 && groups.unread == nil:
		c.forgetSubset(it)
		return nil
	case len(groups.known) == 0, groups.unread != nil && !isLocal(service):
		// A share of the subset can be judged only beside the others.
		return cmp.Or(groups.unread, runner.ErrWaiting)
	case isLocal(service) && !c.endpoints.synced():
		return blocked{errors.New("cannot list EndpointSlices, which say where the Service's Pods run; check the RBAC rules"), readGrace}
	}
	current, rules := c.hosts.Current(), c.subsetRules(service, groups, state)
	expected := make([]*gce.EndpointGroup, len(groups.known))
	for i, group := range groups.known {
		expected[i] = running.applyTo(group.Value, current)
	}
	diffs, size := current.PlanSubset(expected, rules)
	change := subsetChange{item: it, view: view, service: service, state: state, running: running, groups: groups.known, diffs: diffs}
	filled := change.filled(groups.unread != nil, c.hosts.Filled.Of(it.name))
	if size == 0 && mayHaveHost(current, rules.Nodes) {
		// There are Pods to reach, but their Nodes or those Nodes' groups are refused or unread.
		// Empty groups must not take over the traffic.
		filled = nil
	}
	c.hosts.Filled.Set(it.name, filled)
	if change.done() && groups.unread == nil {
		state.size = 0
		c.noteSubsetRight(change)
		return c.checkRefused(it, state, size < rules.Least)
	}
	state.size = size
	return c.startSubsetWrites(ctx, change)
}

// mayHaveHost reports whether one of the Nodes is a host, or could be one whose VM has not been read.
func mayHaveHost(current *hosts.Set, nodes sets.Set[string]) bool {
	return len(nodes) > 0 &&
		(current.Partial() || slices.ContainsFunc(current.Hosts, func(host hosts.Host) bool { return nodes.Has(host.Node) }))
}

func (c *Controller) subsetRules(service *corev1.Service, groups endpointGroups, state *subset) hosts.SubsetRules {
	families := service.Spec.IPFamilies
	rules := hosts.SubsetRules{
		Seed: service.Name + "/" + service.Namespace, Exclusions: state.exclusions,
		Families: hosts.Families{
			IPv4: len(families) == 0 || slices.Contains(families, corev1.IPv4Protocol), IPv6: slices.Contains(families, corev1.IPv6Protocol),
		},
	}
	switch {
	case isLocal(service):
		rules.Nodes, rules.Most = c.endpoints.podsOf(service).nodes, mostInternalLocal
		if groups.external {
			rules.Most = mostExternalLocal
		}
		rules.Least, rules.Draining = rules.Most, c.drainingVMs(rules.Nodes)
		return rules
	case groups.external:
		// To take hosts out again as Pods go would only cut connections.
		rules.Least, rules.Most = min(max(c.endpoints.podsOf(service).count, leastPerGroup*groups.count), mostExternal), mostExternal
	default:
		rules.Least, rules.Most = leastInternal, mostInternal
	}
	// The groups of a zone that cannot be read still have their share.
	rules.Least = (rules.Least*len(groups.known) + groups.count - 1) / groups.count
	// A Node that is not Ready stays, as it does in a pool, but it must not take the place of one that can serve.
	rules.Least = min(rules.Least+min(c.countUnready(groups), rules.Least), rules.Most)
	// A host that takes the place of another is attached first, and that must not make the subset grow.
	if state.size > 0 {
		rules.Most = min(max(rules.Least, state.size), rules.Most)
	}
	return rules
}

func (c *Controller) countUnready(groups endpointGroups) (count int) {
	current, lister := c.hosts.Current(), c.env.Informers.Core().V1().Nodes().Lister()
	for _, group := range groups.known {
		for _, member := range group.Value.Endpoints {
			host, _ := current.Host(member.VM)
			if node, err := lister.Get(host.Node); err == nil && !isReady(node) {
				count++
			}
		}
	}
	return count
}

func isReady(node *corev1.Node) bool {
	return nodevm.Condition(node, corev1.NodeReady) == corev1.ConditionTrue
}

// nodeChanged is for readiness alone. The hosts' tracker follows all else about a Node.
func (c *Controller) nodeChanged(before, after *corev1.Node) {
	if c.services.ClusterUID == "" || before == nil || after == nil || !isReady(before) || isReady(after) {
		return
	}
	for _, service := range c.services.Matching(c.services.NeedsHosts) {
		c.queue.Wake(item{partSubset, names.Key(service)})
	}
}

// drainingVMs returns the VMs of those Nodes that are about to go.
func (c *Controller) drainingVMs(nodes sets.Set[string]) sets.Set[gce.Key] {
	vms, lister := sets.New[gce.Key](), c.env.Informers.Core().V1().Nodes().Lister()
	for name := range nodes {
		if node, err := lister.Get(name); err == nil && hosts.Draining(node) {
			vm, _ := nodevm.ParseProviderID(node.Spec.ProviderID)
			vms.Insert(nodevm.WithProjectID(vm, c.env.Cluster.Project))
		}
	}
	return vms
}

// checkRefused reports a VM that GCE would not attach, if no other has taken its place, and has it tried again later.
func (c *Controller) checkRefused(it item, state *subset, short bool) error {
	vm, refusal, excluded := state.lastRefusal()
	if !excluded || !short {
		return nil
	}
	c.queue.WakeAfter(it, time.Until(refusal.Until))
	return blocked{fmt.Errorf("cannot add VM %s to its endpoint group: %w", vm.Name, refusal.Reason), raceGrace}
}

func (c *Controller) forgetSubset(it item) {
	c.subsets.forget(it)
	c.lastRight.forget(it)
	c.hosts.Filled.Set(it.name, nil)
}

// hasLeavingEndpoints reports whether a VM that is no longer a host is still in one of the Service's endpoint groups.
func (c *Controller) hasLeavingEndpoints(view *gcecache.View, service *corev1.Service) (leaving bool, waiting error) {
	groups, current := c.readEndpointGroups(view, service), c.hosts.Current()
	for _, group := range groups.known {
		leaving = leaving || slices.ContainsFunc(group.Value.VMs(), func(vm gce.Key) bool {
			_, isHost := current.Host(vm)
			return !isHost
		})
	}
	if groups.unread != nil {
		return leaving, runner.ErrWaiting
	}
	return leaving, nil
}
