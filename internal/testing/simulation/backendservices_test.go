package simulation

import (
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// The steps and the audit here are for the histories that run with --lb-backend-services.

const (
	clusterUID    = names.ClusterUID("6f1d7a52-3c0e-4b8f-9a41-d2e5c7b90a13")
	rbsAnnotation = "cloud.google.com/l4-rbs"
	// innerSubnet has the internal IPv6 range. That of the Nodes' subnet is external.
	innerSubnet = "inner"
	ipv6Clients = "2001:db8:c::/48"
	// leastPerZone is how many hosts of each zone the manual promises an external Service.
	leastPerZone = 3
)

func (w *world) prepareBackendServices() {
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: types.UID(clusterUID)}}
	_, err := w.Kube.CoreV1().Namespaces().Create(w.T.Context(), system, metav1.CreateOptions{})
	w.Must(err)
	subnets := w.GCE.Subnetworks.In(w.networkProject)
	ofNodes := subnets.Get("", w.GCE.Config().Subnetwork)
	ofNodes.Ipv6AccessType = "EXTERNAL"
	w.Must(subnets.Put(ofNodes, &compute.Subnetwork{Name: innerSubnet, IpCidrRange: "172.17.0.0/24", Ipv6AccessType: "INTERNAL"}))
	for _, name := range serviceNames {
		_, err = w.Kube.DiscoveryV1().EndpointSlices("default").Create(w.T.Context(), sliceOf(name, machineNames), metav1.CreateOptions{})
		w.Must(err)
	}
}

// longestDraining is how much longer than any other operation the detach of an endpoint can last.
func (s setup) longestDraining() time.Duration {
	if s.backendServices {
		return drainSeconds * time.Second
	}
	return 0
}

// sliceOf gives a Service one Pod on each of the Nodes.
func sliceOf(service string, nodes []string) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: service, Labels: map[string]string{discoveryv1.LabelServiceName: service}},
		AddressType: discoveryv1.AddressTypeIPv4,
	}
	for _, node := range nodes {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{"100.64.0.1"}, NodeName: &node})
	}
	return slice
}

func (w *world) movePods() {
	if !w.backendServices {
		return
	}
	service, nodes := pick(w, serviceNames...), slices.DeleteFunc(slices.Clone(machineNames), func(string) bool { return w.oneIn(3) })
	w.note("the Pods of Service %s move to %v", service, nodes)
	_, err := w.Kube.DiscoveryV1().EndpointSlices("default").Update(w.T.Context(), sliceOf(service, nodes), metav1.UpdateOptions{})
	w.Must(err)
}

// askForBackendService converts a Service that has a target pool.
func askForBackendService(w *world, s *corev1.Service) {
	if w.backendServices {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, rbsAnnotation, "enabled")
	}
}

func isDualStack(s *corev1.Service) bool { return len(s.Spec.IPFamilies) > 1 }

func toggleIPv6(w *world, s *corev1.Service) {
	if !w.backendServices {
		return
	}
	askForBackendService(w, s)
	if isDualStack(s) {
		s.Spec.IPFamilies = s.Spec.IPFamilies[:1]
	} else {
		s.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}
	}
	admit(s, s.Spec.LoadBalancerSourceRanges[0])
}

func publishedIPv6(s *corev1.Service) string {
	if ingress := s.Status.LoadBalancer.Ingress; len(ingress) > 1 {
		return ingress[1].IP
	}
	return ""
}

// wantsEndpointGroups is also true of an external Service that once asked for a backend service, since it keeps it.
func (w *world) wantsEndpointGroups(s *corev1.Service) bool {
	return w.backendServices && (isInternal(s) || s.Annotations[rbsAnnotation] != "" || names.ExternalOnEndpoints.Holds(s))
}

// backendOwner returns the name of the Service that one of ingress-gce's names is made from, or "".
func backendOwner(name string) string {
	_, rest, found := strings.Cut(name, "-default-")
	if !found || !strings.Contains(name, names.BackendPrefix) {
		return ""
	}
	return rest[:1]
}

// addressOf takes an IP, or a range as GCE gives it for an IPv6 rule or a firewall rule's destination.
func addressOf(text string) netip.Addr {
	bare, _, _ := strings.Cut(text, "/")
	address, _ := netip.ParseAddr(bare)
	return address
}

// servedByEndpoints is served for a load balancer on endpoint groups. Its rules have the names that they were made with.
func (a *audit) servedByEndpoints(s *corev1.Service, parts inventory) {
	a.expect("the IP of "+s.Name, publishedIP(s) == s.Spec.LoadBalancerIP || (s.Spec.LoadBalancerIP == "" && publishedIP(s) != ""), true)
	a.expect("whether "+s.Name+" publishes an IPv6 address", publishedIPv6(s) != "", isDualStack(s))
	if len(s.Status.LoadBalancer.Ingress) != len(s.Spec.LoadBalancerSourceRanges) {
		return // That is a finding already.
	}
	backend, targets := clusterUID.Of(s), sets.New[string]()
	for i, ingress := range s.Status.LoadBalancer.Ingress {
		family, ip := []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}[i], addressOf(ingress.IP)
		targets.Insert(a.forwarded(s, ip, parts)...)
		checkRule := clusterUID.CheckFirewall(family)
		if isLocal(s) {
			checkRule = backend.CheckFirewall(family)
		}
		parts.required.Insert("firewalls/"+backend.TrafficFirewall(family), "firewalls/"+checkRule)
		if !isLocal(s) {
			// The manual lets the rule for IPv6 probes stay for as long as a shared health check does.
			parts.allowed.Insert("firewalls/" + clusterUID.CheckFirewall(corev1.IPv6Protocol))
		}
		if rule := a.firewalls().Get("", backend.TrafficFirewall(family)); rule != nil {
			a.expect("what is open for "+s.Name, [][]string{rule.SourceRanges, openPorts(rule)},
				[][]string{s.Spec.LoadBalancerSourceRanges[i : i+1], portsOf(s)})
			a.expect("the destination of "+rule.Name, addressOf(strings.Join(rule.DestinationRanges, " ")), ip)
		}
	}
	a.expect("the number of backend services of "+s.Name, len(targets), 1)
	for name := range targets {
		if backends := a.GCE.BackendServices.Get("", name); backends != nil {
			a.backedByEndpoints(s, backends, parts)
		}
	}
}

// forwarded returns the backend services that the rules of one IP lead to.
func (a *audit) forwarded(s *corev1.Service, ip netip.Addr, parts inventory) (targets []string) {
	var ports []string
	for _, rule := range a.GCE.ForwardingRules.List("") {
		if addressOf(rule.IPAddress) == ip && a.ownerOf(rule.Name) == a.recordOf(s) {
			parts.required.Insert("forwardingRules/" + rule.Name)
			ports, targets = append(ports, forwardedPort(rule)), append(targets, path.Base(rule.BackendService))
			a.expect("the scheme of "+rule.Name, rule.LoadBalancingScheme == "INTERNAL", isInternal(s))
		}
	}
	if len(s.Spec.Ports) == 1 || !slices.Equal(ports, []string{"L3_DEFAULT:all"}) {
		a.expect("the ports of "+s.Name+" on "+ip.String(), sorted(ports), portsOf(s))
	}
	for _, address := range a.GCE.Addresses.List("") {
		if addressOf(address.Address) == ip {
			parts.allowed.Insert("addresses/" + address.Name)
		}
	}
	return targets
}

func (a *audit) backedByEndpoints(s *corev1.Service, backends *compute.BackendService, parts inventory) {
	check := clusterUID.HealthCheck()
	if isLocal(s) {
		check = clusterUID.Of(s).Name()
	}
	a.expect("the health check of "+s.Name, path.Base(backends.HealthChecks[0]), check)
	a.expect("whether "+s.Name+" is sticky", backends.SessionAffinity == "CLIENT_IP", s.Spec.SessionAffinity == corev1.ServiceAffinityClientIP)
	parts.required.Insert("backendServices/"+backends.Name, partID(backends.HealthChecks[0]))
	members := map[string][]string{}
	for _, backend := range backends.Backends {
		zone := path.Base(path.Dir(path.Dir(backend.Group)))
		inZone, err := a.GCE.Endpoints(zone, path.Base(backend.Group))
		a.Must(err)
		members[zone] = sorted(inZone)
		parts.required.Insert(shortPath(backend.Group))
	}
	for _, group := range a.GCE.EndpointGroups.List("") {
		if group.Name == clusterUID.Of(s).Name() {
			a.expect("whether the group of "+s.Name+" in "+path.Base(group.Zone)+" is a backend",
				slices.Contains(slices.Collect(maps.Keys(members)), path.Base(group.Zone)), true)
		}
	}
	for _, zone := range zones {
		a.subsetChosen(s, zone, members[zone])
	}
}

// subsetChosen relies on the cluster being smaller than any subset but that of an external Service with the Cluster policy.
func (a *audit) subsetChosen(s *corev1.Service, zone string, members []string) {
	what, hosts := "the endpoints of "+s.Name+" in "+zone, a.hosts(zone)
	switch {
	case isLocal(s):
		slice, err := a.Kube.DiscoveryV1().EndpointSlices(s.Namespace).Get(a.T.Context(), s.Name, metav1.GetOptions{})
		a.Must(err)
		a.expect(what, members, slices.DeleteFunc(hosts, func(host string) bool {
			return !slices.ContainsFunc(slice.Endpoints, func(pod discoveryv1.Endpoint) bool { return *pod.NodeName == host })
		}))
	case isInternal(s) || len(members) < min(len(hosts), leastPerZone) || !sets.New(hosts...).HasAll(members...):
		a.expect(what, members, hosts)
	}
}
