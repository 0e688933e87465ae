package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
)

// A life runs the reconciler itself on one Service. It sends no traffic.

// restTime is long enough for a new leader to read everything, and to act on what it finds.
const restTime = time.Minute

func lifeQuestions() []question {
	life := func(kind, class string, families ...corev1.IPFamily) question {
		return question{
			text:  "Is " + kind + " made, changed, left alone after a restart, and deleted?",
			guess: yes,
			ask:   func(s *scratch) string { return s.runThroughLife("networking.gke.io/l4-regional-"+class, families) },
		}
	}
	return []question{
		life("a load balancer on a target pool", "external-legacy", corev1.IPv4Protocol),
		life("an internal load balancer on instance groups", "internal-legacy", corev1.IPv4Protocol),
		life("an internal load balancer on endpoint groups", "internal", corev1.IPv4Protocol),
		life("a dual-stack load balancer on endpoint groups", "external", corev1.IPv4Protocol, corev1.IPv6Protocol),
	}
}

func (s *scratch) runThroughLife(class string, families []corev1.IPFamily) string {
	c := s.newCluster()
	stack := ipv4Only
	if len(families) > 1 {
		stack = dualStack
	}
	c.addNode("node-1", stack)
	service := s.newKubeService(class, families)
	_, err := c.kube.CoreV1().Services(service.Namespace).Create(s.ctx, service, metav1.CreateOptions{})
	must(err)
	stop := c.startReconciler()
	defer func() { stop() }()
	ips := c.awaitServing(service)

	c.addNode("node-2", stack)
	c.editService(service, func(service *corev1.Service) { service.Spec.Ports[0].Port = 443 })
	if now := c.awaitServing(service); !slices.Equal(now, ips) {
		return fmt.Sprintf("no: a change of port moved it from %v to %v", ips, now)
	}
	c.await("the second Node to be behind the load balancer", func() bool { return s.vmsBehind() == 2 })
	s.sleep(restTime)

	// A new leader that writes has found GCE's copy different from what was sent.
	stop()
	c.logs.TakeAll()
	stop = c.startReconciler()
	s.sleep(restTime)
	// The line of every write has an action, whether GCE accepted it or not.
	if writes := c.logs.FilterFieldKey("action").All(); len(writes) > 0 {
		return fmt.Sprint("no: a restart wrote ", writes[0].ContextMap())
	}

	must(c.kube.CoreV1().Services(service.Namespace).Delete(s.ctx, service.Name, metav1.DeleteOptions{}))
	c.await("the Service to go", func() bool { return c.current(service) == nil })
	c.await("the load balancer's parts to go", func() bool { return len(s.parts()) == 0 })
	return yes
}

// parts returns what is named after the prefix, other than the Nodes' VMs and disks.
func (s *scratch) parts() (names []string) {
	ours := namedAfter(s.prefix)
	for _, k := range s.kinds() {
		names = append(names, k.list()...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !ours(name) || strings.HasPrefix(name, s.name("node-")) })
}

// newKubeService gives the Service a UID and a namespace that put the prefix into the names of its parts.
func (s *scratch) newKubeService(class string, families []corev1.IPFamily) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.prefix, Name: "web", UID: types.UID((s.prefix[1:] + strings.Repeat("0", 32))[:32])},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeLoadBalancer, LoadBalancerClass: &class, IPFamilies: families,
			Ports:                    []corev1.ServicePort{{Protocol: corev1.ProtocolTCP, Port: 80}},
			LoadBalancerSourceRanges: []string{noClients, noClientsIPv6}[:len(families)],
			ExternalTrafficPolicy:    corev1.ServiceExternalTrafficPolicyCluster,
			SessionAffinity:          corev1.ServiceAffinityNone,
		},
	}
}

// awaitServing returns the Service's IPs once the reconciler calls it ready, and GCE forwards its port on each.
func (c *cluster) awaitServing(service *corev1.Service) (ips []string) {
	c.await("the Service to be served", func() bool {
		now := c.current(service)
		ips = nil
		for _, ingress := range now.Status.LoadBalancer.Ingress {
			ips = append(ips, ingress.IP)
		}
		ready := meta.IsStatusConditionTrue(now.Status.Conditions, model.ReadyCondition)
		return ready && len(ips) == len(now.Spec.IPFamilies) && c.forwards(now.Spec.Ports[0].Port, len(ips))
	})
	return ips
}

// forwards reports whether the load balancer has this many rules, and all are for the port.
func (s *scratch) forwards(port int32, rules int) bool {
	ours, found := namedAfter(s.prefix), 0
	for _, rule := range read(s, s.ForwardingRules.List(s.id, s.region)).Items {
		if !ours(rule.Name) {
			continue
		}
		if rule.PortRange != fmt.Sprintf("%d-%[1]d", port) && !slices.Equal(rule.Ports, []string{fmt.Sprint(port)}) {
			return false
		}
		found++
	}
	return found == rules
}

// vmsBehind counts the members of the load balancer's pool, instance group or endpoint group.
func (s *scratch) vmsBehind() (n int64) {
	ours := namedAfter(s.prefix)
	add := func(name string, members int64) {
		if ours(name) {
			n += members
		}
	}
	for _, pool := range read(s, s.TargetPools.List(s.id, s.region)).Items {
		add(pool.Name, int64(len(pool.Instances)))
	}
	for _, group := range read(s, s.InstanceGroups.List(s.id, s.zone)).Items {
		add(group.Name, group.Size)
	}
	for _, group := range read(s, s.NetworkEndpointGroups.List(s.id, s.zone)).Items {
		add(group.Name, group.Size)
	}
	return n
}

func (c *cluster) editService(service *corev1.Service, edit func(*corev1.Service)) {
	must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		now := c.current(service)
		edit(now)
		_, err := c.kube.CoreV1().Services(now.Namespace).Update(c.ctx, now, metav1.UpdateOptions{})
		return err
	}))
}
