package loadbalancers_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

// ingressLB is a load balancer for the Service web as ingress-gce leaves it, going by
// pkg/l4 and pkg/neg of kubernetes/ingress-gce at acbcf5d66. It reserves no address.
type ingressLB struct {
	finalizer string
	// The first three are of the Service. The rest are ingress-gce's flags.
	internal, local, dualStack            bool
	denyRules, noDestinations, rangeOfOne bool
	// ipv4Clients is the Service's one source range, if it has one.
	ipv4Clients string
}

const (
	onGroups, onEndpoints, internalOnEndpoints = "l4-netlb-v2", "l4-netlb-v3", "l4-ilb-v2"

	ingressSharedCheck = "k8s2-7kpbhpki-l4-shared-hc"
	describesWeb       = `{"networking.gke.io/service-name":"default/web","networking.gke.io/api-version":"ga"}`
	ingressLinks       = emulator.LinkPrefix + "projects/proj/"
	ingressRegion      = ingressLinks + "regions/us-central1/"
)

func describesShared(users string) string {
	return `{"networking.gke.io/service-name":"","networking.gke.io/api-version":"ga","networking.gke.io/resource-description":` +
		`"This resource is shared by all L4 ` + users + ` Services using ExternalTrafficPolicy: Cluster."}`
}

func describesWebAt(ip string) string {
	return strings.TrimSuffix(describesWeb, "}") + `,"networking.gke.io/service-ip":"` + ip + `"}`
}

// addIngressLB creates four Nodes, the Service and its parts.
func (w *world) addIngressLB(lb ingressLB) {
	vms := w.AddSettledNodes(w.AddVMs("pool", 4)...)
	edits := []edit{rbs, func(s *corev1.Service) { s.Finalizers = []string{"gke.networking.io/" + lb.finalizer} }}
	if lb.internal {
		edits = append(edits[1:], internal, annotate(names.SubnetAnnotation, "inner"))
	}
	if lb.local {
		edits = append(edits, local)
		w.setWebPods(vms[0].Name, vms[1].Name, vms[2].Name, vms[3].Name)
	}
	if lb.dualStack {
		edits = append(edits, dualStack)
	}
	if lb.ipv4Clients != "" {
		edits = append(edits, sourceRanges(lb.ipv4Clients))
	}
	id := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ingress-uid"}, Data: map[string]string{"uid": "0123456789abcdef"}}
	_, err := w.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(w.T.Context(), id, metav1.CreateOptions{})
	w.Must(err)
	frontend := w.add("web", edits...)
	service := w.service("web")
	backends := &compute.BackendService{
		Name: backendName("web"), Description: describesWeb, Protocol: "TCP", SessionAffinity: "NONE",
		LoadBalancingScheme: map[bool]string{true: "INTERNAL", false: "EXTERNAL"}[lb.internal],
		HealthChecks:        []string{w.addIngressCheck(lb, service)}, Backends: w.addIngressGroups(lb, vms),
		ConnectionDraining: &compute.ConnectionDraining{DrainingTimeoutSec: 30},
		NetworkPassThroughLbTrafficPolicy: &compute.BackendServiceNetworkPassThroughLbTrafficPolicy{
			ZonalAffinity: &compute.BackendServiceNetworkPassThroughLbTrafficPolicyZonalAffinity{Spillover: "ZONAL_AFFINITY_DISABLED"},
		},
	}
	w.Must(w.GCE.BackendServices.Put(backends))
	for _, suffix := range lb.suffixes() {
		ip := w.addIngressRule(lb, frontend, suffix, backends)
		w.addIngressFirewalls(lb, ip, suffix)
		service.Status.LoadBalancer.Ingress = append(service.Status.LoadBalancer.Ingress, corev1.LoadBalancerIngress{
			IP: ip, IPMode: new(corev1.LoadBalancerIPModeVIP), // The API server adds the mode.
		})
	}
	_, err = w.Kube.CoreV1().Services("default").UpdateStatus(w.T.Context(), service, metav1.UpdateOptions{})
	w.Must(err)
}

// suffixes has that of the names of each IP family.
func (lb ingressLB) suffixes() []string {
	if lb.dualStack {
		return []string{"", "-ipv6"}
	}
	return []string{""}
}

func (lb ingressLB) allowPriority() int64 {
	return map[bool]int64{true: 999, false: 1000}[lb.denyRules]
}

func allowTCP(port int64) []*compute.FirewallAllowed {
	return []*compute.FirewallAllowed{{IPProtocol: "tcp", Ports: []string{fmt.Sprint(port)}}}
}

func (w *world) addIngressCheck(lb ingressLB, service *corev1.Service) (link string) {
	check := &compute.HealthCheck{
		Name: ingressSharedCheck, Description: describesShared(map[bool]string{true: "ILB", false: "XLB"}[lb.internal]), Type: "HTTP",
		CheckIntervalSec: 8, TimeoutSec: 1, HealthyThreshold: 1, UnhealthyThreshold: 3,
		HttpHealthCheck: &compute.HTTPHealthCheck{Port: 10256, RequestPath: "/healthz"},
	}
	firewallDescription := describesShared("")
	ipv6Probes := []string{"2600:1901:8001::/48", "2600:2d00:1:b029::/64"}
	if lb.local {
		check.Name, check.Description, firewallDescription = backendName("web"), describesWeb, describesWeb
		check.CheckIntervalSec, check.UnhealthyThreshold, check.HttpHealthCheck.Port = 3, 2, int64(service.Spec.HealthCheckNodePort)
		ipv6Probes = map[bool][]string{true: ipv6Probes[1:], false: ipv6Probes[:1]}[lb.internal]
	}
	probes := map[string][]string{"": {"130.211.0.0/22", "35.191.0.0/16", "209.85.152.0/22", "209.85.204.0/22"}, "-ipv6": ipv6Probes}
	for _, suffix := range lb.suffixes() {
		w.Must(w.GCE.Firewalls.Put(&compute.Firewall{
			Name: check.Name + "-fw" + suffix, Description: firewallDescription, Priority: lb.allowPriority(),
			SourceRanges: probes[suffix], TargetTags: []string{"pool"}, Allowed: allowTCP(check.HttpHealthCheck.Port),
		}))
	}
	if lb.internal {
		w.Must(w.GCE.HealthChecks.Put(check))
		return ingressLinks + "global/healthChecks/" + check.Name
	}
	w.Must(w.GCE.RegionHealthChecks.Put(check))
	return ingressRegion + "healthChecks/" + check.Name
}

func (w *world) addIngressGroups(lb ingressLB, vms []emulator.VM) (backends []*compute.Backend) {
	members := map[string][]string{}
	for _, vm := range vms {
		members[vm.Zone] = append(members[vm.Zone], vm.Name)
	}
	for _, zone := range slices.Sorted(maps.Keys(members)) {
		group := "networkEndpointGroups/" + backendName("web")
		if lb.finalizer == onGroups {
			group = "instanceGroups/k8s-ig--0123456789abcdef"
			w.Must(w.GCE.InstanceGroups.Put(&compute.InstanceGroup{Name: path.Base(group), Zone: zone}))
			w.Must(w.GCE.SetGroupMembers(zone, path.Base(group), members[zone]...))
		} else {
			w.Must(w.GCE.EndpointGroups.Put(&compute.NetworkEndpointGroup{
				Name: path.Base(group), Zone: zone, NetworkEndpointType: "GCE_VM_IP", Subnetwork: ingressRegion + "subnetworks/sub",
				Description: `{"cluster-uid":"kubesystem-uid1","namespace":"default","service-name":"web","port":"0"}`,
			}))
			w.Must(w.GCE.SetEndpoints(zone, path.Base(group), members[zone]...))
		}
		backends = append(backends, &compute.Backend{Group: ingressLinks + "zones/" + zone + "/" + group, BalancingMode: "CONNECTION"})
	}
	return backends
}

func (w *world) addIngressRule(lb ingressLB, frontend, suffix string, backends *compute.BackendService) (ip string) {
	rule := &compute.ForwardingRule{
		Name: frontend + suffix, IPAddress: "198.18.7.7", IPProtocol: "TCP", Ports: []string{"80"}, NetworkTier: "PREMIUM",
		LoadBalancingScheme: backends.LoadBalancingScheme, BackendService: ingressRegion + "backendServices/" + backends.Name,
	}
	if lb.rangeOfOne {
		rule.Ports, rule.PortRange = nil, "80-80"
	}
	if lb.internal {
		rule.Name, rule.IPAddress = strings.Replace(backends.Name, "k8s2-", "k8s2-tcp-", 1)+suffix, "172.17.0.77"
		rule.Network, rule.Subnetwork = ingressLinks+"global/networks/net", ingressRegion+"subnetworks/inner"
	}
	rule.Description = describesWebAt(rule.IPAddress)
	if suffix != "" {
		rule.IpVersion, rule.IPAddress, rule.Description = "IPV6", "", `{"networking.gke.io/service-name":"default/web"}`
		rule.Subnetwork = ingressRegion + "subnetworks/" + map[bool]string{true: "inner", false: "sub"}[lb.internal]
	}
	w.Must(w.GCE.ForwardingRules.Put(rule))
	ip, _, _ = strings.Cut(w.rule(rule.Name).IPAddress, "/")
	return ip
}

// addIngressFirewalls opens IPv6 to all even if the Service lists its IPv4 clients, as ingress-gce does.
func (w *world) addIngressFirewalls(lb ingressLB, ip, suffix string) {
	everybody := map[string]string{"": "0.0.0.0/0", "-ipv6": "0::0/0"}[suffix]
	if suffix != "" && !lb.internal {
		ip += "/96"
	}
	allow := &compute.Firewall{
		Name: backendName("web") + suffix, Description: describesWeb, Priority: lb.allowPriority(),
		SourceRanges: []string{everybody}, DestinationRanges: []string{ip}, TargetTags: []string{"pool"}, Allowed: allowTCP(80),
	}
	if lb.internal {
		allow.Description = describesWebAt(ip)
	}
	if lb.ipv4Clients != "" && suffix == "" {
		allow.SourceRanges = []string{lb.ipv4Clients}
	}
	if lb.noDestinations {
		allow.DestinationRanges = nil
	}
	w.Must(w.GCE.Firewalls.Put(allow))
	if lb.denyRules {
		w.Must(w.GCE.Firewalls.Put(&compute.Firewall{
			Name: backendName("web") + "-deny" + suffix, Description: describesWeb, Priority: 1000,
			SourceRanges: []string{strings.Replace(everybody, "0::0", "::", 1)}, DestinationRanges: []string{ip}, TargetTags: []string{"pool"},
			Denied: []*compute.FirewallDenied{{IPProtocol: "all"}},
		}))
	}
}

func TestIngressGCEsLoadBalancersAreAdoptedWithoutAWrite(t *testing.T) {
	for name, lb := range map[string]ingressLB{
		"on instance groups, as Gardener has it": {finalizer: onGroups, dualStack: true, noDestinations: true, rangeOfOne: true},
		"on instance groups, Local":              {finalizer: onGroups, local: true},
		"on endpoint groups":                     {finalizer: onEndpoints, ipv4Clients: "192.0.2.0/24"},
		"on endpoint groups, Local":              {finalizer: onEndpoints, local: true, dualStack: true},
		"with deny rules":                        {finalizer: onEndpoints, dualStack: true, denyRules: true},
		"internal":                               {finalizer: internalOnEndpoints, internal: true, dualStack: true},
		"internal, Local":                        {finalizer: internalOnEndpoints, internal: true, local: true, dualStack: true},
	} {
		t.Run(name, func(t *testing.T) {
			runWithBackendServices(t, emulator.Answers{}, func(w *world) {
				w.addIngressLB(lb)
				ips := w.ip("web")
				w.ResetCounts()
				w.start()
				w.Pass(3 * testbed.Refresh)
				expect(w, "writes to GCE", w.GCE.Counts().Writes, 0)
				expect(w, "Events", w.Events(""), nil)
				expect(w, "the IPs", w.expectServed("web"), ips)

				w.change("web", ports(tcp(443)))
				expect(w, "the IPs after a change", w.expectServed("web"), ips)
				w.expectWebTraffic([]string{"tcp:443", "tcp6:443"}[:len(lb.suffixes())]...)
				w.remove("web")
				w.Pass(2 * settle)
				expect(w, "the Service", w.service("web"), nil)
				w.expectLeft()
			})
		})
	}
}

func TestAnAdoptedServiceThatIsOpenOverIPv6IsReportedAndNotChanged(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.addIngressLB(ingressLB{finalizer: onEndpoints, dualStack: true, ipv4Clients: "192.0.2.0/24"})
		w.ResetCounts()
		w.start()
		w.Pass(3 * testbed.Refresh)
		expect(w, "writes to GCE", w.GCE.Counts().Writes, 0)
		w.expectProblem("web", "IPFamilyOpen", "IPv6")
		w.expectWebTraffic("tcp:80", "tcp6:80")

		w.change("web", sourceRanges("203.0.113.0/24"))
		w.expectWebTraffic("tcp:80")
	})
}

func TestAnAdoptedRuleWithoutDestinationsDoesNotOpenANewService(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.addIngressLB(ingressLB{finalizer: onGroups, dualStack: true, noDestinations: true})
		w.start()
		w.create("private", dualStack, sourceRanges("192.0.2.0/24"))
		ips := strings.Fields(w.ip("private"))
		expect(w, "IPv4 clients", w.admitted(addrOf(ips[0]), "tcp", 80), []string{"192.0.2.0/24"})
		expect(w, "IPv6 clients", w.admitted(addrOf(ips[1]), "tcp", 80), nil)
		w.expectWebTraffic("tcp:80", "tcp6:80")
	})
}

func TestAdoptedGroupsWithoutADescriptionFollowThePods(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.addIngressLB(ingressLB{finalizer: onEndpoints, local: true})
		for _, group := range w.GCE.EndpointGroups.List("") {
			group.Description = ""
			w.Must(w.GCE.EndpointGroups.Put(group))
		}
		w.start()
		w.setWebPods(w.AddSettledNodes(w.AddVMs("pool-new", 1, zoneA)...)[0].Name)
		w.Pass(3 * testbed.Refresh)
		expect(w, "hosts", w.subset("web"), []string{"pool-new-00000"})
	})
}

func TestWithoutTheFlagAConvertedServiceIsReportedAndLeftWhole(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		w.create("web")
		w.change("web", rbs)
		w.stop()
		w.opts.ClusterUID = ""
		w.ResetCounts()
		w.start()
		w.Pass(2 * testbed.Refresh)
		expect(w, "Warnings", len(w.Events("NoController")), 1)
		w.remove("web")
		w.Pass(2 * testbed.Refresh)
		expect(w, "writes to GCE", w.GCE.Counts().Writes, 0)
	})
}
