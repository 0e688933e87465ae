package simulation

import (
	"slices"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

const (
	foreignName      = "theirs"
	foreignKey       = "example.com/theirs"
	reservedIP       = "198.18.200.1"
	foreignRange     = "198.51.100.0/24"
	foreignIPv6Range = "2001:db8:f::/48"
	drainSeconds     = 77
)

func (w *world) firewalls() emulator.Collection[compute.Firewall] {
	return w.GCE.Firewalls.In(w.networkProject)
}

func (w *world) routeTable() emulator.Collection[compute.Route] {
	return w.GCE.Routes.In(w.networkProject)
}

// plantDecoys makes what looks like ours in every way but one.
func (w *world) plantDecoys() {
	w.Must(w.GCE.AddVMs(emulator.VM{Name: "pool-stranger", Zone: zoneA, Tags: []string{"pool"}, Small: true}))
	w.Must(w.GCE.Addresses.Put(&compute.Address{Name: foreignName, Address: reservedIP, Description: names.ServiceDescription("default/a")}))
	other := names.ClusterID("fedcba9876543210")
	w.Must(w.firewalls().Put(&compute.Firewall{Name: other.ExternalCheckFirewall(), Description: other.Description()}))
	w.decoys["addresses/"+foreignName], w.decoys["firewalls/"+other.ExternalCheckFirewall()] = true, true
	for _, route := range []*compute.Route{
		{Name: clusterName + "-b-", Description: "k8s-node-route", DestRange: "100.64.15.0/24"},
		{Name: clusterName + "-", Description: "by hand", DestRange: "100.64.14.0/25"},
		{Name: clusterName + "-", Description: "k8s-node-route", DestRange: "100.65.0.0/24"},
	} {
		route.Name, route.NextHopInstance = route.Name+string(w.newUID()), "projects/proj/zones/"+zoneA+"/instances/pool-stranger"
		w.Must(w.routeTable().Put(route))
		w.decoys["routes/"+route.Name] = true
	}
	w.plantForeignObjects()
}

func (w *world) plantForeignObjects() {
	name := metav1.ObjectMeta{Name: foreignName, Labels: map[string]string{"components.gke.io/gke-unmanaged-node": "true"}}
	w.CreateNode(&corev1.Node{ObjectMeta: name})
	spec := corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, LoadBalancerClass: new(foreignKey), Ports: []corev1.ServicePort{{Protocol: "TCP", Port: 80}}}
	_, err := w.Kube.CoreV1().Services("default").Create(w.T.Context(), &corev1.Service{ObjectMeta: name, Spec: spec}, metav1.CreateOptions{})
	w.Must(err)
	pv := &corev1.PersistentVolume{ObjectMeta: name}
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "example.com", VolumeHandle: "projects/proj/zones/" + zoneA + "/disks/theirs"}
	_, err = w.Kube.CoreV1().PersistentVolumes().Create(w.T.Context(), pv, metav1.CreateOptions{})
	w.Must(err)
}

func (w *world) squat(lb names.LB) {
	w.note("somebody else has the firewall rule %s", lb.TrafficFirewall())
	w.locked(func() { w.decoys["firewalls/"+lb.TrafficFirewall()] = true })
	w.Must(w.firewalls().Put(&compute.Firewall{Name: lb.TrafficFirewall(), Description: names.ServiceDescription("elsewhere/a")}))
}

func (w *world) tamper() {
	pick(w, w.editFirewall, w.editFirewall, w.editBackendService, w.editPool, w.emptyGroup, w.deleteRoute, w.deleteRuleOrAddress, w.deleteRuleOrAddress)()
}

func (w *world) editFirewall() {
	withOne(w, w.firewalls().List(""), func(rule *compute.Firewall) {
		switch {
		case w.decoys["firewalls/"+rule.Name]:
		case w.oneIn(3):
			w.note("somebody deletes firewall rule %s", rule.Name)
			w.Must(w.firewalls().Delete("", rule.Name))
		default:
			rule.LogConfig = &compute.FirewallLogConfig{Enable: true}
			theirs := map[corev1.IPFamily]string{corev1.IPv4Protocol: foreignRange, corev1.IPv6Protocol: foreignIPv6Range}[names.FamilyOf(rule.Name)]
			rule.TargetTags, rule.SourceRanges = pick(w, rule.TargetTags, []string{"ssh"}), pick(w, rule.SourceRanges, []string{theirs})
			w.note("somebody has firewall rule %s log, with %v and %v", rule.Name, rule.TargetTags, rule.SourceRanges)
			w.Must(w.firewalls().Put(rule))
			w.locked(func() { w.marks[rule.Id] = true })
		}
	})
}

func (w *world) editBackendService() {
	withOne(w, w.GCE.BackendServices.List(""), func(backends *compute.BackendService) {
		w.note("somebody has backend service %s drain connections", backends.Name)
		backends.ConnectionDraining = &compute.ConnectionDraining{DrainingTimeoutSec: drainSeconds}
		w.Must(w.GCE.BackendServices.Put(backends))
		w.locked(func() { w.marks[backends.Id] = true })
	})
}

func (w *world) editPool() {
	withOne(w, w.GCE.TargetPools.List(""), func(pool *compute.TargetPool) {
		w.note("somebody leaves only a stranger in pool %s", pool.Name)
		w.Must(w.GCE.SetPoolMembers(pool.Name, zoneA+"/pool-stranger"))
	})
}

func (w *world) emptyGroup() {
	if zone := pick(w, zones...); w.GCE.InstanceGroups.Get(zone, clusterID.InstanceGroup()) != nil {
		w.note("somebody empties the instance group in %s", zone)
		w.Must(w.GCE.SetGroupMembers(zone, clusterID.InstanceGroup()))
	}
}

func (w *world) deleteRoute() {
	withOne(w, w.ownRoutes(), func(route *compute.Route) {
		w.note("somebody deletes route %s", route.Name)
		w.Must(w.routeTable().Delete("", route.Name))
	})
}

func (w *world) ownRoutes() []*compute.Route {
	return slices.DeleteFunc(w.routeTable().List(""), func(route *compute.Route) bool { return w.decoys["routes/"+route.Name] })
}

// deleteRuleOrAddress leaves one of the two to hold the IP. Without its address a
// load balancer is as cloud-provider-gcp leaves it. Nothing could save the IP if
// that happened in the midst of a change, so an edited Service keeps its address.
func (w *world) deleteRuleOrAddress() {
	withOne(w, w.GCE.ForwardingRules.List(""), func(rule *compute.ForwardingRule) {
		s := w.ownerOf(rule.Name)
		switch address := w.GCE.Addresses.Get("", rule.Name); {
		case s.exposed:
		case !s.edited && s.ip != "" && address != nil && len(address.Users) == 1 && !w.oneIn(3):
			w.note("somebody deletes address %s", address.Name)
			w.Must(w.GCE.Addresses.Delete("", address.Name))
		default:
			w.note("somebody deletes forwarding rule %s", rule.Name)
			w.Must(w.GCE.ForwardingRules.Delete("", rule.Name))
		}
		s.exposed = true
	})
}
