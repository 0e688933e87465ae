package app

import (
	"cmp"
	"path"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

const typeAnnotation = "networking.gke.io/load-balancer-type"

// addService creates a load balancer on TCP port 80, and returns at once.
func (c *cluster) addService(name string, kind names.Kind) names.LB {
	c.T.Helper()
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeLoadBalancer, ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyCluster,
		Ports: []corev1.ServicePort{{Protocol: corev1.ProtocolTCP, Port: 80}},
	}}
	if kind == names.Internal {
		service.Annotations = map[string]string{typeAnnotation: "Internal"}
	}
	service, err := c.Kube.CoreV1().Services("default").Create(c.T.Context(), service, metav1.CreateOptions{})
	c.Must(err)
	return names.Of(service.UID)
}

func (c *cluster) service(name string) *corev1.Service {
	c.T.Helper()
	service, err := c.Kube.CoreV1().Services("default").Get(c.T.Context(), name, metav1.GetOptions{})
	c.Must(err)
	return service
}

func (c *cluster) editService(name string, edit func(*corev1.Service)) {
	c.T.Helper()
	service := c.service(name)
	edit(service)
	_, err := c.Kube.CoreV1().Services("default").Update(c.T.Context(), service, metav1.UpdateOptions{})
	c.Must(err)
}

func (c *cluster) deleteService(name string) {
	c.T.Helper()
	c.Must(c.Kube.CoreV1().Services("default").Delete(c.T.Context(), name, metav1.DeleteOptions{}))
}

// problem returns the reason of the Service's Degraded condition, or "".
func (c *cluster) problem(name string) string {
	return cmp.Or(meta.FindStatusCondition(c.service(name).Status.Conditions, "gce-reconciler.dev/Degraded"), &metav1.Condition{}).Reason
}

func (c *cluster) expectServed(services ...string) {
	c.T.Helper()
	for _, name := range services {
		service := c.service(name)
		rule, ingress := c.GCE.ForwardingRules.Get("", string(names.Of(service.UID))), service.Status.LoadBalancer.Ingress
		if rule == nil || len(ingress) != 1 || ingress[0].IP != rule.IPAddress || c.problem(name) != "" {
			c.T.Errorf("Service %s is not served: status %+v, forwarding rule %+v", name, service.Status, rule)
		}
	}
}

func (c *cluster) firewall(lb names.LB) *compute.Firewall {
	return c.GCE.Firewalls.In(c.GCE.Config().NetworkProject).Get("", lb.TrafficFirewall())
}

// members counts the VMs in a target pool, and those in the groups of an internal load balancer.
func (c *cluster) members(external, internal names.LB) (inPool, inGroups int) {
	c.T.Helper()
	pool, err := c.GCE.PoolMembers(string(external))
	c.Must(err)
	for _, backend := range c.GCE.BackendServices.Get("", string(internal)).Backends {
		members, err := c.GCE.GroupMembers(path.Base(path.Dir(path.Dir(backend.Group))), path.Base(backend.Group))
		c.Must(err)
		inGroups += len(members)
	}
	return len(pool), inGroups
}
