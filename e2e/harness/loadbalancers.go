package harness

import (
	"context"
	"fmt"
	"net"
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
// Of those, endpoint groups need only have some in each zone.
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

// PoolGone checks that the load balancer has no target pool.
func (e *Env) PoolGone(lb *LoadBalancer) Check {
	return func(ctx context.Context) error {
		pool, err := e.GCE.TargetPools.Get(ctx, "", lb.Name)
		if pool != nil {
			return fmt.Errorf("the Service %s still has a target pool", lb.Service)
		}
		return err
	}
}

func (e *Env) checkLoadBalancer(ctx context.Context, lb *LoadBalancer, hosts []VM) error {
	service, err := e.Service(ctx, lb)
	if err != nil {
		return err
	}
	paths := []familyPath{{&lb.IP, "0.0.0.0/0", "35.191.0.0/16"}}
	if lb.DualStack {
		paths = append(paths, familyPath{&lb.IPv6, "::/0", externalIPv6Probes})
	}
	ingress := service.Status.LoadBalancer.Ingress
	if len(ingress) != len(paths) {
		return fmt.Errorf("its status is %v, want %d IPs", service.Status, len(paths))
	}
	for i, family := range paths {
		if *family.ip != "" && ingress[i].IP != *family.ip {
			return fmt.Errorf("its status is %v, want the IP %s", service.Status, *family.ip)
		}
		*family.ip = ingress[i].IP
		for _, protocol := range lb.Protocols {
			if err := e.checkProtocol(ctx, lb, family, string(protocol), probePort(service), hosts); err != nil {
				return err
			}
		}
	}
	return nil
}

const externalIPv6Probes = "2600:1901:8001::/48"

// familyPath is where one IP family's clients and probes come from, and where the IP that they go to is kept.
type familyPath struct {
	ip              *string
	clients, probes string
}

// isIP reports whether a text is an IP, or the range that starts with it, which is how GCE gives those of IPv6.
func isIP(text, ip string) bool {
	start, _, _ := strings.Cut(text, "/")
	return net.ParseIP(start).Equal(net.ParseIP(ip))
}

func probePort(service *corev1.Service) int64 {
	const kubeProxy = 10256
	if port := service.Spec.HealthCheckNodePort; port != 0 {
		return int64(port)
	}
	return kubeProxy
}

func (e *Env) checkProtocol(ctx context.Context, lb *LoadBalancer, family familyPath, protocol string, probePort int64, hosts []VM) error {
	rule, err := e.forwardingRule(ctx, *family.ip, protocol, lb.Port)
	if err != nil {
		return err
	}
	follow := e.followPool
	if lb.OnEndpoints {
		follow = e.followEndpointGroups
	} else if lb.Internal {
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
	if err := e.checkAdmitted(ctx, *family.ip, family.clients, protocol, int64(lb.Port), tags); err != nil {
		return err
	}
	return e.checkAdmitted(ctx, *family.ip, family.probes, "TCP", probePort, tags)
}

func (e *Env) forwardingRule(ctx context.Context, ip, protocol string, port int32) (*compute.ForwardingRule, error) {
	rules, err := e.GCE.ForwardingRules.List(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, rule := range rules {
		forwardsPort := rule.PortRange == fmt.Sprintf("%d-%[1]d", port) || slices.Equal(rule.Ports, []string{fmt.Sprint(port)})
		if isIP(rule.IPAddress, ip) && rule.IPProtocol == protocol && forwardsPort {
			return rule, nil
		}
	}
	return nil, fmt.Errorf("no rule forwards %s %s:%d", protocol, ip, port)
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

func (e *Env) followEndpointGroups(ctx context.Context, rule *compute.ForwardingRule, hosts []VM) (probed int64, err error) {
	service, err := existing(ctx, e.GCE.BackendServices, rule.BackendService)
	if err != nil {
		return 0, err
	}
	checks := e.GCE.RegionHealthChecks
	if service.LoadBalancingScheme == "INTERNAL" {
		checks = e.GCE.HealthChecks
	}
	check, err := existing(ctx, checks, strings.Join(service.HealthChecks, ""))
	if err != nil {
		return 0, err
	}
	return check.HttpHealthCheck.Port, e.checkSubset(ctx, service.Backends, hosts)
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
		reachesIP := len(rule.DestinationRanges) == 0 || slices.ContainsFunc(rule.DestinationRanges, func(text string) bool { return isIP(text, ip) })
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
