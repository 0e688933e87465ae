package loadbalancers_test

import (
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
)

// traffic holds the settings with which each port, such as "tcp:80" or for IPv6 "tcp6:80", is served.
type traffic map[string]string

// webTraffic follows clients from the published IP of the Service web to its hosts, on each port that the tests use.
func (w *world) webTraffic() traffic {
	const name = "web"
	served := traffic{}
	if w.service(name) == nil {
		return served
	}
	var ips []netip.Addr
	for ip := range strings.FieldsSeq(w.ip(name)) {
		ips = append(ips, addrOf(ip))
	}
	for _, rule := range w.GCE.ForwardingRules.List("") {
		ip := addrOf(rule.IPAddress)
		backend, works := w.backendOf(rule)
		if !slices.Contains(ips, ip) || !works {
			continue
		}
		for _, protocol := range []string{"tcp", "udp"} {
			for _, port := range []int{53, 80, 443} {
				if sources := w.admitted(ip, protocol, port); forwards(rule, protocol, port) && len(sources) > 0 {
					served[fmt.Sprint(protocol, map[bool]string{true: "6"}[ip.Is6()], ":", port)] = fmt.Sprintln("from", sources, rule.LoadBalancingScheme,
						rule.NetworkTier, path.Base(rule.Subnetwork), "global", rule.AllowGlobalAccess, backend)
				}
			}
		}
	}
	return served
}

// backendOf describes a rule's target. It works if it has hosts, and a health check whose probes reach them.
func (w *world) backendOf(rule *compute.ForwardingRule) (description string, works bool) {
	var affinity string
	var hosts int
	var checkPort int64
	if pool := w.GCE.TargetPools.Get("", path.Base(rule.Target)); pool != nil {
		affinity, hosts = pool.SessionAffinity, len(pool.Instances)
		for _, check := range pool.HealthChecks {
			checkPort = w.GCE.HTTPHealthChecks.Get("", path.Base(check)).Port
		}
	}
	if service := w.GCE.BackendServices.Get("", path.Base(rule.BackendService)); service != nil {
		affinity = service.SessionAffinity
		checks := w.GCE.HealthChecks
		if strings.Contains(service.HealthChecks[0], "/regions/") {
			checks = w.GCE.RegionHealthChecks
		}
		checkPort, hosts = checks.Get("", path.Base(service.HealthChecks[0])).HttpHealthCheck.Port, len(w.hostsBehind(service))
	}
	probed := len(w.admitted(addrOf(rule.IPAddress), "tcp", int(checkPort))) > 0
	return fmt.Sprint("affinity ", affinity, " checked on ", checkPort), hosts > 0 && probed
}

// hostsBehind returns the names of the VMs in a backend service's groups, sorted.
func (w *world) hostsBehind(service *compute.BackendService) (vms []string) {
	for _, backend := range service.Backends {
		membersOf := w.GCE.GroupMembers
		if strings.Contains(backend.Group, "/networkEndpointGroups/") {
			membersOf = w.GCE.Endpoints
		}
		members, err := membersOf(path.Base(path.Dir(path.Dir(backend.Group))), path.Base(backend.Group))
		w.Must(err)
		vms = append(vms, members...)
	}
	slices.Sort(vms)
	return vms
}

// admitted returns the source ranges that the firewall rules let in.
func (w *world) admitted(ip netip.Addr, protocol string, port int) (sources []string) {
	for _, rule := range w.GCE.Firewalls.List("") {
		open := slices.ContainsFunc(rule.Allowed, func(allowed *compute.FirewallAllowed) bool {
			return allowed.IPProtocol == protocol && includes(allowed.Ports, port)
		})
		reaches := len(rule.DestinationRanges) == 0 || slices.ContainsFunc(rule.DestinationRanges, func(text string) bool { return addrOf(text) == ip })
		if open && reaches && addrOf(rule.SourceRanges[0]).Is6() == ip.Is6() {
			sources = append(sources, rule.SourceRanges...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(sources)))
}

func forwards(rule *compute.ForwardingRule, protocol string, port int) bool {
	carries := strings.EqualFold(rule.IPProtocol, protocol) || rule.IPProtocol == "L3_DEFAULT"
	return carries && (rule.AllPorts || includes(append(rule.Ports, rule.PortRange), port))
}

// includes reports whether a port is among ranges such as "80" and "80-443".
func includes(ranges []string, port int) bool {
	return slices.ContainsFunc(ranges, func(text string) bool {
		from, to, _ := strings.Cut(text+"-"+text, "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(strings.Split(to, "-")[0])
		return first > 0 && first <= port && port <= last
	})
}
