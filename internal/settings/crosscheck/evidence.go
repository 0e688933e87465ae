// Package crosscheck checks the settings against the Nodes, their VMs and our live resources.
//
// A mistyped project, network or tag would otherwise be applied to every load balancer and route
// within seconds of a restart. A check contradicts a setting only on evidence. Where there is none,
// as in a new cluster, writes go on.
package crosscheck

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Options are the settings that are not in controllers.Cluster, and say which of them are in use.
type Options struct {
	NodeTags     []string
	ClusterName  string
	ClusterCIDRs []netip.Prefix

	LoadBalancers, Routes, RangeAllocator bool
	SkipFirewalls                         bool
	Ownership                             names.Ownership
}

// With returns the options with those that gce.conf gives.
func (o Options) With(conf *gceconf.Config) Options {
	o.NodeTags, o.SkipFirewalls, o.Ownership.ILBSubsets = conf.NodeTags, conf.SkipFirewalls, conf.ILBSubsets
	return o
}

// Objects are what the checks read of Kubernetes.
type Objects struct {
	Nodes    []*corev1.Node
	Services []*corev1.Service
	// ClusterID is nil if the ConfigMap that holds it is missing.
	ClusterID *names.ClusterID
}

// evidence is what one round of checks reads.
type evidence struct {
	Options
	Objects
	cluster controllers.Cluster
	view    *gcecache.View
	// routes is nil until the first list of them has ended.
	routes map[string]*gce.Route
	// checkUnused checks the network even if no Service needs it yet.
	checkUnused bool
	sorted      bool
	// readDenied means that GCE has denied one of this round's reads; see isDenied.
	readDenied bool
	// readErr is the error of one of this round's reads, if any has failed.
	readErr error
}

// nodes returns the Nodes by name, so that the same evidence is named each time.
// Most rounds, in a cluster whose settings are confirmed, never need to sort them.
func (e *evidence) nodes() []*corev1.Node {
	if !e.sorted {
		e.sorted = true
		slices.SortFunc(e.Nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	}
	return e.Nodes
}

// result is a finding, with what the Monitor needs in order to report it.
type result struct {
	settings.Finding
	// eventTarget is the Node or Service that shows a contradiction.
	eventTarget runtime.Object
	// unused means that the setting is unchecked because no write depends on it, and not for lack of evidence.
	unused bool
	// awaitsAccess means that the setting is unconfirmed, and that a denied read could decide it once it is allowed.
	awaitsAccess bool
}

var (
	unchecked   = result{Finding: settings.Finding{State: settings.Unchecked}}
	unused      = result{Finding: settings.Finding{State: settings.Unchecked}, unused: true}
	unconfirmed = result{Finding: settings.Finding{State: settings.Unconfirmed}}
	confirmed   = result{Finding: settings.Finding{State: settings.Confirmed}}
)

func (e *evidence) contradicted(name settings.Name, eventTarget runtime.Object, evidence string) result {
	contradiction := &settings.Contradiction{Setting: name, Claim: e.claim(name), Evidence: evidence}
	return result{Finding: settings.Finding{State: settings.Contradicted, Contradiction: contradiction}, eventTarget: eventTarget}
}

// claim says what a setting is, in the operator's terms.
func (e *evidence) claim(name settings.Name) string {
	switch name {
	case settings.Project:
		return "project-id in gce.conf is " + e.cluster.Project
	case settings.Region:
		return "local-zone in gce.conf is in region " + e.cluster.Region
	case settings.NetworkProject:
		return "network-project-id in gce.conf, which defaults to project-id, is " + e.cluster.NetworkProject
	case settings.Network:
		return "network-name in gce.conf is " + e.cluster.Network
	case settings.Subnet:
		return "subnetwork-name in gce.conf is " + e.cluster.Subnetwork
	case settings.Tags:
		return "node-tags in gce.conf is " + strings.Join(e.NodeTags, ", ")
	case settings.ClusterName:
		return "--cluster-name is " + e.ClusterName
	case settings.ClusterCIDR:
		return fmt.Sprint("--cluster-cidr is ", e.ClusterCIDRs)
	default:
		return fmt.Sprintf("the cluster ID in ConfigMap kube-system/ingress-uid is %.100q", *e.ClusterID)
	}
}

// check returns the result for each setting. One that was confirmed earlier is not checked again:
// it cannot change while we run, and a later change in the cluster must not stop the controllers.
// The cluster ID can change, so the caller drops its earlier result when it has.
func (e *evidence) check(earlier map[settings.Name]result) map[settings.Name]result {
	results := map[settings.Name]result{}
	for name, check := range map[settings.Name]func() result{
		settings.Project:        e.checkProject,
		settings.Region:         e.checkRegion,
		settings.NetworkProject: e.checkNetworkProject,
		settings.Network:        e.checkNetwork,
		settings.Subnet:         e.checkSubnet,
		settings.Tags:           e.checkTags,
		settings.ClusterName:    e.checkClusterName,
		settings.ClusterCIDR:    e.checkClusterCIDR,
		settings.ClusterID:      e.checkClusterID,
	} {
		results[name] = earlier[name]
		if earlier[name].State != settings.Confirmed {
			results[name] = check()
		}
	}
	// Without a Shared VPC, network-project-id follows project-id, so report a wrong project only once.
	project, network := results[settings.Project], results[settings.NetworkProject]
	if project.Contradiction != nil && network.Contradiction != nil && e.cluster.NetworkProject == e.cluster.Project {
		results[settings.NetworkProject] = project
	}
	return results
}

// nodeVM is a Node whose VM is known.
type nodeVM struct {
	node *corev1.Node
	vm   *gce.Instance
}

// vms returns the VMs of those Nodes that pass a test, and whether it is worth waiting for more.
// We wait for a zone whose reads fail only if no VM was found in any other.
func (e *evidence) vms(test func(*corev1.Node) bool) (known []nodeVM, pending bool) {
	failing := false
	for _, node := range e.nodes() {
		if !nodevm.Managed(node) || !test(node) {
			continue
		}
		switch match := nodevm.Find(e.view, e.cluster.Project, node, time.Time{}); {
		case match.State == gcecache.Present:
			known = append(known, nodeVM{node, match.VM})
		case match.State == gcecache.Absent || match.IdentityErr != nil:
		case isDenied(match.Err):
			e.readDenied = true
		case gcecache.Failed(match.Err):
			failing, e.readErr = true, match.Err
		default:
			pending = true
		}
	}
	return known, pending || (failing && len(known) == 0)
}

// isDenied reports whether a read has failed in a way that a retry may never cure,
// such as a missing permission or project.
func isDenied(err error) bool {
	return errors.Is(err, gce.ErrForbidden) || errors.Is(err, gce.ErrNotFound) || errors.Is(err, gce.ErrInvalid)
}

// readProgress says how far a set of reads has got. To combine two sets, take the max.
type readProgress int

const (
	allRead readProgress = iota
	// someDenied may last forever, or only until a new role takes effect.
	someDenied
	somePending
)

// live is a resource of one Service's load balancer.
type live[R gce.Resource] struct {
	service  *corev1.Service
	resource R
}

// readLive reads the resources that refs names for each Service, and returns those that exist and belong to it.
func readLive[R gce.Resource](
	e *evidence, services []*corev1.Service, refs func(names.Parts) []gce.Ref,
) (found []live[R], progress readProgress) {
	for _, service := range services {
		for _, ref := range refs(e.Ownership.PartsOf(service)) {
			switch answer := gcecache.Read[R](e.view, ref, time.Time{}); {
			case answer.State == gcecache.Present && names.DescribesService(answer.Value.Describe(), names.Key(service)):
				found = append(found, live[R]{service, answer.Value})
			case isDenied(answer.Err):
				e.readDenied, e.readErr, progress = true, answer.Err, max(progress, someDenied)
			case answer.State == gcecache.Unknown && gcecache.Failed(answer.Err):
				e.readErr, progress = answer.Err, somePending
			case answer.State == gcecache.Unknown:
				progress = somePending
			}
		}
	}
	return found, progress
}

// named returns refs for readLive, to the resources of this kind that a working load balancer can have.
func named(kind gce.Kind, scope gce.Scope) func(names.Parts) []gce.Ref {
	return func(parts names.Parts) (refs []gce.Ref) {
		all := []string{string(parts.LB)}
		switch {
		case kind == gce.KindFirewall && parts.HasBackend():
			all = []string{parts.TrafficFirewall(), parts.Backend.TrafficFirewall(corev1.IPv4Protocol), parts.Backend.TrafficFirewall(corev1.IPv6Protocol)}
		case kind == gce.KindFirewall:
			all = []string{parts.TrafficFirewall()}
		case kind == gce.KindForwardingRule && parts.HasBackend():
			all = parts.Rules()
		case kind == gce.KindBackendService:
			all = append(all, parts.BackendServices()...)
		}
		for _, name := range all {
			refs = append(refs, gce.Ref{Kind: kind, Key: scope.Key(name)})
		}
		return refs
	}
}

func (e *evidence) region() gce.Scope { return gce.Regional(e.cluster.Project, e.cluster.Region) }

// ownedServices returns the Services whose load balancer is ours to make, change or delete.
func (e *evidence) ownedServices() []*corev1.Service {
	owned := slices.DeleteFunc(slices.Clone(e.Services), func(service *corev1.Service) bool {
		return !e.LoadBalancers || (!e.Ownership.Serves(service) && !e.Ownership.Dismantles(service))
	})
	slices.SortFunc(owned, func(a, b *corev1.Service) int { return strings.Compare(names.Key(a), names.Key(b)) })
	return owned
}

// provisionedServices returns those of our Services that may have resources already.
func (e *evidence) provisionedServices() []*corev1.Service {
	return slices.DeleteFunc(e.ownedServices(), func(service *corev1.Service) bool {
		return len(service.Status.LoadBalancer.Ingress) == 0 && !slices.Contains(service.Finalizers, names.CleanupFinalizer) &&
			!names.HoldsAny(service, names.Kind.OfIngressGCE)
	})
}

// firewalls returns the rules that let our Services' clients in, and whether it is worth waiting for more.
func (e *evidence) firewalls() (found []live[*gce.Firewall], pending bool) {
	if e.SkipFirewalls {
		return nil, false
	}
	found, progress := readLive[*gce.Firewall](e, e.provisionedServices(), named(gce.KindFirewall, gce.Global(e.cluster.NetworkProject)))
	// Only on a Shared VPC do load balancers work without the permission to read firewall rules.
	sharedVPC := e.cluster.NetworkProject != e.cluster.Project
	return found, progress == somePending || (progress == someDenied && !sharedVPC)
}
