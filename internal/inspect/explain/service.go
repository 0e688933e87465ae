package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// serviceChain follows one Service.
type serviceChain struct {
	*explainer
	object *corev1.Service
	// parts are the resources that are named after the Service, each before those that it can refer to.
	parts []gce.Resource
	// endpointNodes are the Nodes that run the Service's ready Pods.
	endpointNodes sets.Set[string]
	// The rest is the health of the VMs behind the target that is being followed.
	healthy       int
	unhealthy     []string
	healthUnknown bool
}

func (e *explainer) service(ctx context.Context) (Link, error) {
	list, err := e.Kube.CoreV1().Services(e.Namespace).List(ctx, e.byName())
	if err != nil {
		return Link{}, err
	}
	object, err := only(e.Target, list.Items)
	if err != nil {
		return Link{}, err
	}
	s := &serviceChain{explainer: e, object: object, endpointNodes: sets.New[string]()}
	root := s.describe()
	if !names.HoldsAny(object, e.Ownership.Builds) && names.HoldsAny(object, names.Kind.OfIngressGCE) {
		// Its parts have names that we cannot work out, so they would all seem to be missing.
		e.problem("Its load balancer can be followed only with --lb-backend-services. Give that flag, or a --from that has it.")
		return root, nil
	}
	s.readEndpoints(ctx)
	complete := s.readParts(ctx)
	for _, part := range s.parts {
		if !s.shown.Has(part.Ref()) {
			root.Links = append(root.Links, s.follow(ctx, part))
		}
	}
	for _, ingress := range object.Status.LoadBalancer.Ingress {
		if complete && e.Ownership.Serves(object) && !s.forwards(ingress.IP) && !s.said("forwarding rule for "+ingress.IP) {
			e.problem("No forwarding rule has the IP %s, so its traffic is dropped.", ingress.IP)
		}
	}
	return root, nil
}

func (s *serviceChain) describe() Link {
	service, link := s.object, Link{Name: "Service " + s.key()}
	var ports []string
	for _, port := range service.Spec.Ports {
		ports = append(ports, fmt.Sprintf("%s:%d", strings.ToLower(string(cmp.Or(port.Protocol, corev1.ProtocolTCP))), port.Port))
	}
	link.detail("type: %s", cmp.Or(service.Spec.Type, corev1.ServiceTypeClusterIP))
	link.detail("ports: %s", strings.Join(ports, ", "))
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		link.detail("ip: %s", ingress.IP)
	}
	ready, degraded := model.Ready(service), model.Degraded(service)
	switch {
	case ready.Status != "":
		link.detail("ready: %s (%s)", ready.Status, ready.Reason)
	case s.Ownership.Serves(service):
		s.note("The Service has no Ready condition, so no controller of this version has looked at it yet.")
	case service.Spec.Type == corev1.ServiceTypeLoadBalancer && service.DeletionTimestamp == nil:
		s.note("The Service is left to another controller, because of its class, annotations or finalizers.")
		if s.Ownership.AwaitsIngressGCE(service) {
			s.problem("%s", model.Unclaimed().Message)
		}
	}
	if ready.Status == metav1.ConditionFalse {
		s.addCondition(ready)
	}
	if ready.Status == metav1.ConditionTrue && degraded.Reason != "" {
		s.note("%s: %s", degraded.Reason, degraded.Message)
	} else {
		s.addCondition(degraded)
	}
	return link
}

func (s *serviceChain) addCondition(condition metav1.Condition) {
	label := condition.Reason + ": "
	for line := range strings.Lines(condition.Message) {
		if line = strings.TrimSpace(line); !s.said(line) {
			s.problem("%s%s", label, line)
		}
		label = "" // The reason is that of the first line.
	}
}

// readParts reports whether every kind could be read.
func (s *serviceChain) readParts(ctx context.Context) bool {
	parts, complete := s.Ownership.PartsOf(s.object), true
	named := gce.Selector{Prefixes: []string{string(parts.LB), parts.TrafficFirewall(), parts.ExternalCheckFirewall()}}
	if parts.HasBackend() {
		named.Names = slices.DeleteFunc(slices.Concat(parts.Rules(), parts.Firewalls()), named.Matches)
	}
	for _, d := range gce.Descriptors() {
		unused := d.Optional && !s.Ownership.Uses(s.object, names.Kind.OfIngressGCE)
		if d.Level == gce.LevelZonal || d.Kind == gce.KindRoute || (d.Kind == gce.KindFirewall && s.SkipFirewalls) || unused {
			continue
		}
		found, read := s.list(ctx, d.Kind, d.Scope(gce.Regional(s.Cluster.Project, s.Cluster.Region), s.Cluster.NetworkProject), named)
		s.parts, complete = append(s.parts, found...), complete && read
	}
	return complete
}

func (s *serviceChain) forwards(ip string) bool {
	return slices.ContainsFunc(s.parts, func(part gce.Resource) bool {
		rule, isRule := part.(*gce.ForwardingRule)
		return isRule && rule.IP == gce.NormalIP(ip)
	})
}

// follow returns a resource with all that it refers to.
func (s *serviceChain) follow(ctx context.Context, resource gce.Resource) Link {
	link := s.link(resource)
	for _, ref := range gce.References(resource) {
		if ref.Name == "" {
			s.problem("%s has no health check, so dead Nodes get traffic too.", resource.Ref())
			continue
		}
		if s.shown.Has(ref) {
			link.Links = append(link.Links, Link{Name: ref.String() + ", as above"})
			continue
		}
		if next := s.find(ctx, ref); next != nil {
			link.Links = append(link.Links, s.followFrom(ctx, resource, next))
		} else {
			link.Links = append(link.Links, Link{Name: ref.String() + ", which was not found"})
		}
	}
	switch r := resource.(type) {
	case *gce.TargetPool:
		s.addPoolHealth(ctx, &link, r)
	case *gce.BackendService:
		s.judgeHealth(r.Ref())
	case *gce.HealthCheck:
		link.Links = append(link.Links, s.probeFirewalls(ctx, r)...)
	}
	return link
}

// followFrom is follow, with the health of a group, which depends on the backend service that asks.
func (s *serviceChain) followFrom(ctx context.Context, from, resource gce.Resource) Link {
	link := s.follow(ctx, resource)
	switch group := resource.(type) {
	case *gce.InstanceGroup:
		s.addGroupHealth(ctx, &link, from.Ref(), group.Ref(), slices.Collect(group.Members.All()))
	case *gce.EndpointGroup:
		s.addGroupHealth(ctx, &link, from.Ref(), group.Ref(), group.VMs())
	}
	return link
}

func (s *serviceChain) find(ctx context.Context, ref gce.Ref) gce.Resource {
	if i := slices.IndexFunc(s.parts, func(part gce.Resource) bool { return part.Ref() == ref }); i >= 0 {
		return s.parts[i]
	}
	if d, known := ref.Kind.Descriptor(); !known || (d.Optional && s.Ownership.ClusterUID == "") {
		return nil
	}
	found, _ := s.list(ctx, ref.Kind, ref.Scope, gce.Selector{Names: []string{ref.Name}})
	return cmp.Or(found...)
}

// probeFirewalls returns the rules that let a health check's probes in.
func (s *serviceChain) probeFirewalls(ctx context.Context, check *gce.HealthCheck) (links []Link) {
	if s.SkipFirewalls {
		return nil
	}
	for _, name := range s.probeFirewallNames(check) {
		ref := gce.Ref{Kind: gce.KindFirewall, Key: gce.Global(s.Cluster.NetworkProject).Key(name)}
		if firewall := s.find(ctx, ref); firewall != nil {
			links = append(links, s.link(firewall))
		} else {
			s.shown.Insert(ref)
			links = append(links, Link{Name: ref.String() + ", which was not found"})
		}
	}
	return links
}

func (s *serviceChain) probeFirewallNames(check *gce.HealthCheck) (rules []string) {
	if uid := s.Ownership.ClusterUID; uid.Names(check.Name) {
		nameFor := uid.Of(s.object).CheckFirewall
		if check.Name == uid.HealthCheck() {
			nameFor = uid.CheckFirewall
		}
		for _, family := range s.object.Spec.IPFamilies {
			rules = append(rules, nameFor(family))
		}
		if len(rules) == 0 {
			return []string{nameFor(corev1.IPv4Protocol)}
		}
		return rules
	}
	var owner interface {
		ExternalCheckFirewall() string
		InternalCheckFirewall() string
	} = names.LB(check.Name)
	if id, shared := names.ClusterOf(check.Name); shared {
		owner = id
	}
	if check.Legacy {
		return []string{owner.ExternalCheckFirewall()}
	}
	return []string{owner.InternalCheckFirewall()}
}
