package loadbalancers

import (
	"cmp"
	"net/netip"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// Where kube-proxy answers health checks.
const (
	DefaultCheckPort = 10256
	DefaultCheckPath = "/healthz"
)

// DefaultCheckSources returns the ranges that GCE's probes come from.
func DefaultCheckSources() []netip.Prefix {
	return []netip.Prefix{
		netip.MustParsePrefix("130.211.0.0/22"), netip.MustParsePrefix("35.191.0.0/16"),
		netip.MustParsePrefix("209.85.152.0/22"), netip.MustParsePrefix("209.85.204.0/22"),
	}
}

// Options say how Nodes are probed and what is left to others. The zero value has the defaults.
type Options struct {
	// CheckPort and CheckPath are where Nodes are probed for Services with the Cluster traffic policy.
	CheckPort int
	CheckPath string
	// CheckSources are the IPv4 ranges that probes come from.
	CheckSources []netip.Prefix

	// ILBSubsets leaves new internal load balancers to ingress-gce, unless ClusterUID is set.
	ILBSubsets bool
	// SkipGroups leaves instance groups to another controller.
	SkipGroups bool
	// SkipFirewalls leaves firewall rules to somebody else. They are not even read.
	SkipFirewalls bool
	// BorrowedGroupPrefix names instance groups that serve as backends and are never edited.
	BorrowedGroupPrefix string
	// ReportDrift reports outside edits of a load balancer, and does not undo them. Hosts are kept all the same.
	ReportDrift bool

	// ClusterUID is the UID of the namespace kube-system. If it is set, we also build and adopt the
	// load balancers of ingress-gce, which are named after it: backend services, with IPv6 and endpoint groups.
	ClusterUID string
	// Labels are put on every forwarding rule, and on the addresses that we reserve.
	Labels map[string]string
}

// forPlanner fills in the defaults.
func (o Options) forPlanner() model.Options {
	if len(o.CheckSources) == 0 {
		o.CheckSources = DefaultCheckSources()
	}
	return model.Options{
		CheckPort: cmp.Or(o.CheckPort, DefaultCheckPort), CheckPath: cmp.Or(o.CheckPath, DefaultCheckPath), CheckSources: o.CheckSources,
		ILBSubsets: o.ILBSubsets, SkipGroups: o.SkipGroups, SkipFirewalls: o.SkipFirewalls, BorrowedGroupPrefix: o.BorrowedGroupPrefix,
		ReportDrift: o.ReportDrift, ClusterUID: names.ClusterUID(o.ClusterUID), Labels: o.Labels,
	}
}
