package simulation

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// served follows a Service's traffic from its IP to its hosts.
func (a *audit) served(s *corev1.Service, parts inventory) {
	lb, ip := names.Of(s.UID), publishedIP(s)
	a.expect("the IP of "+s.Name, ip, cmp.Or(s.Spec.LoadBalancerIP, ip, "any"))
	var ports []string
	for _, name := range []string{string(lb), lb.Second()} {
		if address := a.GCE.Addresses.Get("", name); address != nil && address.Address == ip {
			parts.allowed.Insert("addresses/" + name)
		}
		if rule := a.GCE.ForwardingRules.Get("", name); rule != nil {
			ports = append(ports, forwardedPort(rule))
			a.expect("the IP and target of "+name, rule.IPAddress+" "+path.Base(rule.Target+rule.BackendService), ip+" "+string(lb))
		}
	}
	forwarded := portsOf(s)
	if a.needsOneRuleForBoth(s) {
		forwarded = []string{"L3_DEFAULT:all"}
	}
	a.expect("the ports of "+s.Name, sorted(ports), forwarded)
	if rule := a.firewalls().Get("", lb.TrafficFirewall()); rule != nil {
		// GCE may read a bare IP back as a range of one.
		destinations := strings.Fields(strings.ReplaceAll(strings.Join(rule.DestinationRanges, " "), "/32", ""))
		a.expect("what is open for "+s.Name, [][]string{rule.SourceRanges, destinations, openPorts(rule)},
			[][]string{s.Spec.LoadBalancerSourceRanges, {ip}, portsOf(s)})
	}
	a.backed(s)
}

func forwardedPort(rule *compute.ForwardingRule) string {
	port, _, _ := strings.Cut(rule.PortRange+strings.Join(rule.Ports, ","), "-")
	if rule.AllPorts {
		port = "all"
	}
	return rule.IPProtocol + ":" + port
}

// needsOneRuleForBoth reports whether TCP and UDP go to an internal IP that two rules cannot share.
// That is so only if somebody deleted its address, and it had to be reserved again while in use.
func (w *world) needsOneRuleForBoth(s *corev1.Service) bool {
	return isInternal(s) && len(s.Spec.Ports) > 1 && w.recordOf(s).exposed &&
		slices.ContainsFunc(w.GCE.Addresses.List(""), func(address *compute.Address) bool {
			return address.Address == publishedIP(s) && address.Purpose != "SHARED_LOADBALANCER_VIP"
		})
}

func openPorts(rule *compute.Firewall) (ports []string) {
	for _, allowed := range rule.Allowed {
		ports = append(ports, strings.ToUpper(allowed.IPProtocol)+":"+strings.Join(allowed.Ports, ","))
	}
	return sorted(ports)
}

func (a *audit) backed(s *corev1.Service) {
	var members []string
	var affinity string
	if pool := a.GCE.TargetPools.Get("", string(names.Of(s.UID))); pool != nil {
		members, affinity = pool.Instances, pool.SessionAffinity
	}
	if backends := a.GCE.BackendServices.Get("", string(names.Of(s.UID))); backends != nil {
		affinity = backends.SessionAffinity
		for _, backend := range backends.Backends {
			inZone, err := a.GCE.GroupMembers(path.Base(path.Dir(path.Dir(backend.Group))), path.Base(backend.Group))
			a.Must(err)
			members = append(members, inZone...)
		}
	}
	a.expect("the hosts of "+s.Name, namesIn(members), a.hosts(""))
	a.expect("whether "+s.Name+" is sticky", affinity == "CLIENT_IP", s.Spec.SessionAffinity == corev1.ServiceAffinityClientIP)
}

// membersKept also covers the pools and groups that no traffic reaches.
func (a *audit) membersKept() {
	for _, pool := range a.GCE.TargetPools.List("") {
		if !a.abandoned(pool.Name) {
			a.expect("the members of pool "+pool.Name, namesIn(pool.Instances), a.hosts(""))
		}
	}
	for _, zone := range zones {
		if a.GCE.InstanceGroups.Get(zone, clusterID.InstanceGroup()) != nil && !a.abandoned(clusterID.InstanceGroup()) {
			members, err := a.GCE.GroupMembers(zone, clusterID.InstanceGroup())
			a.Must(err)
			a.expect("the members of the group in "+zone, namesIn(members), a.hosts(zone))
		}
	}
}

func namesIn(links []string) (names []string) {
	for _, link := range links {
		names = append(names, path.Base(link))
	}
	return sorted(names)
}
