package harness

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

// LoadBalancer is a Service as a scenario wants it, and so what it expects of GCE.
type LoadBalancer struct {
	Service  string
	Internal bool
	// Port is served on each of the Protocols.
	Port      int32
	Protocols []corev1.Protocol
	// Local is the external traffic policy.
	Local bool
	// SharesBackend asks for the backend service that internal load balancers can share.
	SharesBackend bool
	// OnEndpoints expects a backend service on endpoint groups, which an external Service asks for with GKE's annotation.
	OnEndpoints bool
	DualStack   bool
	// Withdrawn makes the Service a ClusterIP one.
	Withdrawn bool
	// Tags are the targets that its firewall rules must have, if not the hosts' usual tags.
	Tags []string

	// Name is that of the parts in GCE. CreateService sets it.
	Name string
	// IP and IPv6 are the first that a check saw published. Any other fails later checks.
	IP, IPv6 string
}

// NewLoadBalancers describes Services on TCP port 80, the external ones first. It creates nothing.
func NewLoadBalancers(external, internal int) []*LoadBalancer {
	balancers := make([]*LoadBalancer, external+internal)
	for i := range balancers {
		balancers[i] = &LoadBalancer{Service: fmt.Sprint("web-", i), Internal: i >= external, Port: 80, Protocols: []corev1.Protocol{corev1.ProtocolTCP}}
	}
	return balancers
}

func (c *Cluster) services() typedcore.ServiceInterface {
	return c.Kube.CoreV1().Services(metav1.NamespaceDefault)
}

// Service returns the load balancer's Service as it is now.
func (e *Env) Service(ctx context.Context, lb *LoadBalancer) (*corev1.Service, error) {
	return e.services().Get(ctx, lb.Service, metav1.GetOptions{})
}

// CreateService asks for a load balancer.
func (e *Env) CreateService(ctx context.Context, lb *LoadBalancer) error {
	service, err := e.services().Create(ctx, lb.onto(&corev1.Service{ObjectMeta: scenarioMeta(lb.Service)}), metav1.CreateOptions{})
	if err == nil {
		lb.Name = ("a" + strings.ReplaceAll(string(service.UID), "-", ""))[:32]
	}
	return err
}

// UpdateService makes the Service say what lb now says.
func (e *Env) UpdateService(ctx context.Context, lb *LoadBalancer) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		service, err := e.Service(ctx, lb)
		if err == nil {
			_, err = e.services().Update(ctx, lb.onto(service), metav1.UpdateOptions{})
		}
		return err
	})
}

// DeleteService deletes the Service, and leaves its finalizers to the reconciler.
func (e *Env) DeleteService(ctx context.Context, lb *LoadBalancer) error {
	return e.services().Delete(ctx, lb.Service, metav1.DeleteOptions{})
}

func (lb *LoadBalancer) onto(service *corev1.Service) *corev1.Service {
	spec := &service.Spec
	spec.Type, spec.ExternalTrafficPolicy, spec.Ports = corev1.ServiceTypeLoadBalancer, corev1.ServiceExternalTrafficPolicyCluster, nil
	if lb.Local {
		spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	}
	if lb.Withdrawn {
		spec.Type, spec.ExternalTrafficPolicy = corev1.ServiceTypeClusterIP, ""
	}
	for _, protocol := range lb.Protocols {
		spec.Ports = append(spec.Ports, corev1.ServicePort{Name: strings.ToLower(string(protocol)), Protocol: protocol, Port: lb.Port})
	}
	if lb.Internal {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, "networking.gke.io/load-balancer-type", "Internal")
	}
	if lb.OnEndpoints && !lb.Internal {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, "cloud.google.com/l4-rbs", "enabled")
	}
	if lb.DualStack {
		spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
	}
	if lb.SharesBackend {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, "cloud.google.com/load-balancer-backend-share", "true")
	}
	return service
}

// SetPaused pauses the Service, or ends its pause, as the manual says to.
func (e *Env) SetPaused(ctx context.Context, lb *LoadBalancer, paused bool) error {
	change := "gce-reconciler.dev/paused-"
	if paused {
		change = "gce-reconciler.dev/paused=true"
	}
	_, err := e.Kubectl(ctx, "", "annotate", "service", lb.Service, change)
	return err
}

// ServiceReady checks the reason of the Service's Ready condition, and that its message has the words.
func (e *Env) ServiceReady(lb *LoadBalancer, reason, words string) Check {
	return func(ctx context.Context) error {
		service, err := e.Service(ctx, lb)
		if err != nil {
			return err
		}
		ready := meta.FindStatusCondition(service.Status.Conditions, "gce-reconciler.dev/Ready")
		if ready == nil || ready.Reason != reason || !strings.Contains(ready.Message, words) {
			return fmt.Errorf("%s has the Ready condition %v, want %s with %q", lb.Service, ready, reason, words)
		}
		return nil
	}
}

// NarrowFirewall lets only one range reach the load balancer, as somebody might with gcloud during an incident.
func (e *Env) NarrowFirewall(ctx context.Context, lb *LoadBalancer, source string) error {
	rule, err := existing(ctx, e.GCE.Firewalls, "k8s-fw-"+lb.Name)
	if err != nil {
		return err
	}
	rule.SourceRanges = []string{source}
	return e.GCE.Firewalls.Put(ctx, rule)
}
