package harness

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// LoadBalancersServe follows each Service's published IP through GCE, as a
// packet would go, and checks that it reaches the given VMs and no others.
func (e *Env) LoadBalancersServe(balancers []*LoadBalancer, hosts []VM) Check {
	return func(ctx context.Context) error {
		for _, lb := range balancers {
			if err := e.checkLoadBalancer(ctx, lb, hosts); err != nil {
				return fmt.Errorf("the Service %s: %w", lb.Service, err)
			}
		}
		return nil
	}
}

// ChangesFinished checks that nothing is left of the replacement of a forwarding
// rule: no trial rule, no second firewall rule, and no record on a Service.
func (e *Env) ChangesFinished() Check {
	return func(ctx context.Context) error {
		parts, err := e.GCE.LoadBalancerResources(ctx)
		if err != nil {
			return err
		}
		for _, part := range parts {
			if strings.HasSuffix(part, "-trial") || strings.HasSuffix(part, "-next") {
				return fmt.Errorf("%s is left over from a change", part)
			}
		}
		services, err := e.services().List(ctx, scenarioObjects())
		if err != nil {
			return err
		}
		for _, service := range services.Items {
			if record := service.Annotations[names.RecordAnnotation]; record != "" {
				return fmt.Errorf("the Service %s still has the record %s", service.Name, record)
			}
		}
		return nil
	}
}

func (e *Env) checkLoadBalancer(ctx context.Context, lb *LoadBalancer, hosts []VM) error {
	service, err := e.Service(ctx, lb)
	if err != nil {
		return err
	}
	ingress := service.Status.LoadBalancer.Ingress
	if len(ingress) != 1 || (lb.IP != "" && ingress[0].IP != lb.IP) {
		return fmt.Errorf("its status is %v, want the one IP %q", service.Status, lb.IP)
	}
	lb.IP = ingress[0].IP
	for _, protocol := range lb.Protocols {
		if err := e.checkProtocol(ctx, lb, string(protocol), probePort(service), hosts); err != nil {
			return err
		}
	}
	return nil
}

func probePort(service *corev1.Service) int64 {
	const kubeProxy = 10256
	if port := service.Spec.HealthCheckNodePort; port != 0 {
		return int64(port)
	}
	return kubeProxy
}

func (e *Env) checkProtocol(ctx context.Context, lb *LoadBalancer, protocol string, probePort int64, hosts []VM) error {
	rule, err := e.forwardingRule(ctx, lb, protocol)
	if err != nil {
		return err
	}
	follow := e.followPool
	if lb.Internal {
		follow = e.followBackendService
	}
	probed, err := follow(ctx, rule, hosts)
	if err != nil {
		return err
	}
	if probed != probePort {
		return fmt.Errorf("its health check probes port %d, want %d", probed, probePort)
	}
	tags := lb.Tags
	if tags == nil {
		tags = tagsOf(hosts)
	}
	if err := e.checkAdmitted(ctx, lb.IP, "0.0.0.0/0", protocol, int64(lb.Port), tags); err != nil {
		return err
	}
	return e.checkAdmitted(ctx, lb.IP, "35.191.0.0/16", "TCP", probePort, tags)
}

func (e *Env) forwardingRule(ctx context.Context, lb *LoadBalancer, protocol string) (*compute.ForwardingRule, error) {
	rules, err := e.GCE.ForwardingRules.List(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, rule := range rules {
		forwardsPort := rule.PortRange == fmt.Sprintf("%d-%[1]d", lb.Port) || slices.Equal(rule.Ports, []string{fmt.Sprint(lb.Port)})
		if rule.IPAddress == lb.IP && rule.IPProtocol == protocol && forwardsPort {
			return rule, nil
		}
	}
	return nil, fmt.Errorf("no rule forwards %s %s:%d", protocol, lb.IP, lb.Port)
}

func (e *Env) followPool(ctx context.Context, rule *compute.ForwardingRule, hosts []VM) (probed int64, err error) {
	pool, err := existing(ctx, e.GCE.TargetPools, rule.Target)
	if err != nil {
		return 0, err
	}
	check, err := existing(ctx, e.GCE.HTTPHealthChecks, strings.Join(pool.HealthChecks, ""))
	if err != nil {
		return 0, err
	}
	return check.Port, e.checkPool(ctx, pool.Name, hosts)
}

func (e *Env) followBackendService(ctx context.Context, rule *compute.ForwardingRule, hosts []VM) (probed int64, err error) {
	service, err := existing(ctx, e.GCE.BackendServices, rule.BackendService)
	if err != nil {
		return 0, err
	}
	check, err := existing(ctx, e.GCE.HealthChecks, strings.Join(service.HealthChecks, ""))
	if err != nil {
		return 0, err
	}
	return check.HttpHealthCheck.Port, e.checkBackends(ctx, service.Backends, hosts)
}

// checkAdmitted looks for a firewall rule that lets the traffic in to exactly these tags.
func (e *Env) checkAdmitted(ctx context.Context, ip, source, protocol string, port int64, tags []string) error {
	rules, err := e.GCE.Firewalls.List(ctx, "")
	if err != nil {
		return err
	}
	allows := func(allowed *compute.FirewallAllowed) bool {
		return strings.EqualFold(allowed.IPProtocol, protocol) && slices.Contains(allowed.Ports, fmt.Sprint(port))
	}
	for _, rule := range rules {
		reachesIP := len(rule.DestinationRanges) == 0 || slices.Contains(rule.DestinationRanges, ip)
		if reachesIP && slices.Contains(rule.SourceRanges, source) && slices.ContainsFunc(rule.Allowed, allows) {
			return sameSet("firewall "+rule.Name, rule.TargetTags, tags)
		}
	}
	return fmt.Errorf("no firewall rule lets %s in to %s %s:%d", source, protocol, ip, port)
}

// existing returns a regional or global resource, by name or link.
func existing[T any](ctx context.Context, collection emulator.RemoteCollection[T], link string) (*T, error) {
	resource, err := collection.Get(ctx, "", path.Base(link))
	if err == nil && resource == nil {
		err = fmt.Errorf("there is no %T %q", resource, link)
	}
	return resource, err
}
