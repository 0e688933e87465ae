package gce

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
)

// MaxRulePorts is the most ports that a rule can list. Past that it takes all, or if it is external a range.
const MaxRulePorts = 5

// EveryProtocol is the protocol of a rule that carries both TCP and UDP.
// Such a rule takes all ports, and needs a backend service with AnyProtocol.
const EveryProtocol = "l3_default"

const ruleFields = "name,description,IPAddress,IPProtocol,loadBalancingScheme,networkTier,network,subnetwork," +
	"portRange,ports,target,backendService,allowGlobalAccess,ipVersion,labels"

// KindForwardingRule is the frontend of a load balancer.
const KindForwardingRule Kind = "forwardingRules"

var _ = register(Descriptor{
	Kind: KindForwardingRule, Level: LevelRegional, Noun: "forwarding-rules",
	RefersTo:        []Kind{KindAddress, KindBackendService, KindTargetPool},
	ReadPermissions: []string{"compute.forwardingRules.list"},
	WritePermissions: []string{
		"compute.forwardingRules.create", "compute.forwardingRules.delete", "compute.forwardingRules.get",
		"compute.forwardingRules.setTarget", "compute.forwardingRules.update",
		"compute.addresses.use", "compute.addresses.useInternal", "compute.networks.use", "compute.subnetworks.use",
		"compute.regionBackendServices.use", "compute.targetPools.use",
	},
	list: asResources((*Client).listForwardingRules),
	delete: func(ctx context.Context, c *Client, k Key) error {
		return write(ctx, c, "forwardingRules.delete", k.Scope, c.api.ForwardingRules.Delete(k.Project, k.Region, k.Name))
	},
	simulateInsert: func(r *Rehearsal, resource Resource) Resource {
		return copyWith(resource.(*ForwardingRule), func(rule *ForwardingRule) { rule.IP = r.orPlaceholder(rule.IP, rule.IPv6) })
	},
	afterUpdate: func(current, changed Resource) Resource {
		return copyWith(changed.(*ForwardingRule), func(rule *ForwardingRule) {
			if old, known := current.(*ForwardingRule); known {
				rule.Description = old.Description
				if rule.Labels == nil {
					rule.Labels = old.Labels
				}
			}
		})
	},
})

// ForwardingRule sends an IP's traffic of one protocol to a target pool or backend service.
type ForwardingRule struct {
	Key
	Description string
	IPPool
	// IP may be left empty on insert, for GCE to choose an ephemeral one.
	IP string
	// Ports is one range for a target pool. For a backend service it is AllPorts or up to
	// MaxRulePorts ports, and for an external one it may also be a single range of more.
	Ports  []PortRange
	Target Ref
	// Network and GlobalAccess are set for an internal rule.
	Network      Key
	GlobalAccess bool
	Labels       Labels
}

// Ref implements Resource.
func (r *ForwardingRule) Ref() Ref { return Ref{KindForwardingRule, r.Key} }

// Describe implements Resource.
func (r *ForwardingRule) Describe() string { return r.Description }

func (r *ForwardingRule) fields() []Field {
	// setTarget is sure to work only between two pools. Update tries it for a backend service too.
	retarget := ByReplacement
	if r.Target.Kind == KindTargetPool {
		retarget = InPlace
	}
	return append(r.poolFields(r.IP),
		textField("description", r.Description, NotCompared),
		portsField("ports", r.Ports, ByReplacement),
		refField("target", r.Target, retarget),
		boolField("globalAccess", r.GlobalAccess, InPlace),
		r.Labels.field(),
	)
}

func (r *ForwardingRule) references() []Ref { return []Ref{r.Target} }

// Protocol returns the protocol of the rule's ports.
func (r *ForwardingRule) Protocol() string { return r.Ports[0].Protocol }

func (c *Client) listForwardingRules(
	ctx context.Context, region Scope, selector Selector,
) (Listing[*ForwardingRule], error) {
	newCall := func() *compute.ForwardingRulesListCall {
		return c.api.ForwardingRules.List(region.Project, region.Region)
	}
	fetch := pages(newCall, ruleFields, func(l *compute.ForwardingRuleList) page[compute.ForwardingRule] {
		return page[compute.ForwardingRule]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
	})
	return list(ctx, c, "forwardingRules.list", region, selector, fetch, trimForwardingRule)
}

// LocateForwardingRules returns the project's selected forwarding rules in every region.
func (c *Client) LocateForwardingRules(ctx context.Context, project string, selector Selector) (rules []Key, err error) {
	fetch := func(ctx context.Context, _, token string) (found page[compute.ForwardingRule], err error) {
		call := c.api.ForwardingRules.AggregatedList(project).Context(ctx).MaxResults(PageSize).
			Fields("items/*/forwardingRules/selfLink,nextPageToken,warning,unreachables")
		if token != "" {
			call = call.PageToken(token)
		}
		reply, err := call.Do()
		if err != nil {
			return found, err
		}
		found.next, found.warning = reply.NextPageToken, orZero(reply.Warning).Code
		if len(reply.Unreachables) > 0 {
			found.warning = "UNREACHABLE"
		}
		for _, scoped := range reply.Items {
			found.items = append(found.items, scoped.ForwardingRules...)
		}
		return found, nil
	}
	_, err = eachItem(ctx, c, "forwardingRules.aggregatedList", Global(project), "", fetch, func(rule *compute.ForwardingRule) {
		if key := linkedKey(rule.SelfLink); selector.Matches(key.Name) {
			rules = append(rules, key)
		}
	})
	if err != nil {
		return nil, err
	}
	return distinct(rules), nil
}

func trimForwardingRule(region Scope, rule *compute.ForwardingRule) *ForwardingRule {
	spans := rule.Ports
	if rule.PortRange != "" {
		spans = []string{rule.PortRange}
	}
	return &ForwardingRule{
		Key: region.Key(rule.Name), Description: rule.Description,
		IPPool: trimIPPool(rule.LoadBalancingScheme, rule.NetworkTier, rule.Subnetwork, rule.IpVersion, rule.IPAddress),
		IP:     NormalIP(rule.IPAddress), Labels: rule.Labels,
		Ports:   MergePorts(parsePorts(rule.IPProtocol, spans)...),
		Target:  linkedRef(cmp.Or(rule.BackendService, rule.Target)),
		Network: linkedKey(rule.Network), GlobalAccess: rule.AllowGlobalAccess,
	}
}

func (r *ForwardingRule) insert(ctx context.Context, c *Client) (Resource, error) {
	if len(r.Ports) == 0 {
		return nil, &failure{ErrInvalid, fmt.Sprintf("forwarding rule %s has no ports", r.Name)}
	}
	call := c.api.ForwardingRules.Insert(r.Project, r.Region, r.body())
	if err := write(ctx, c, "forwardingRules.insert", r.Scope, call); err != nil || r.IP != "" {
		return r, err
	}
	read := c.api.ForwardingRules.Get(r.Project, r.Region, r.Name)
	return get(ctx, c, "forwardingRules.get", r.Scope, read, ruleFields, trimForwardingRule)
}

func (r *ForwardingRule) body() *compute.ForwardingRule {
	body := &compute.ForwardingRule{
		Name: r.Name, Description: r.Description, IPAddress: r.IP, IPProtocol: strings.ToUpper(r.Protocol()),
		LoadBalancingScheme: r.scheme(), NetworkTier: r.Tier,
		Network: r.Network.link("networks"), Subnetwork: r.Subnet.link("subnetworks"), AllowGlobalAccess: r.GlobalAccess,
	}
	if r.IPv6 {
		body.IpVersion = ipv6Version
	}
	if r.IPv6 && !r.Internal {
		body.IPAddress = Destination(r.IP)
	}
	span := fmt.Sprintf("%d-%d", r.Ports[0].First, r.Ports[0].Last)
	if r.Target.Kind != KindBackendService {
		body.Target, body.PortRange = r.Target.url(), span
		return body
	}
	body.BackendService = r.Target.url()
	switch {
	case r.Ports[0] == AllPorts(r.Protocol()):
		body.AllPorts = true
	case !r.Internal && len(r.Ports) == 1 && CountPorts(r.Ports) > MaxRulePorts:
		body.PortRange = span
	default:
		for _, ports := range r.Ports {
			for port := ports.First; port <= ports.Last; port++ {
				body.Ports = append(body.Ports, strconv.Itoa(port))
			}
		}
	}
	return body
}

// update makes the changes that need no new rule.
func (r *ForwardingRule) update(ctx context.Context, c *Client, before Resource) error {
	old := before.(*ForwardingRule)
	if old.Target != r.Target {
		target := &compute.TargetReference{Target: r.Target.url()}
		call := c.api.ForwardingRules.SetTarget(r.Project, r.Region, r.Name, target)
		if err := write(ctx, c, "forwardingRules.setTarget", r.Scope, call); err != nil {
			return err
		}
	}
	if r.Labels.changes(old.Labels) {
		if err := r.setLabels(ctx, c, old.Labels); err != nil {
			return err
		}
	}
	if old.GlobalAccess == r.GlobalAccess {
		return nil
	}
	read := c.api.ForwardingRules.Get(r.Project, r.Region, r.Name)
	patch, err := get(ctx, c, "forwardingRules.get", r.Scope, read, "name,fingerprint", untrimmed)
	if err != nil {
		return err
	}
	patch.AllowGlobalAccess, patch.ForceSendFields = r.GlobalAccess, []string{"AllowGlobalAccess"}
	call := c.api.ForwardingRules.Patch(r.Project, r.Region, r.Name, patch)
	return write(ctx, c, "forwardingRules.patch", r.Scope, call)
}

func (r *ForwardingRule) setLabels(ctx context.Context, c *Client, old Labels) error {
	read := c.api.ForwardingRules.Get(r.Project, r.Region, r.Name)
	current, err := get(ctx, c, "forwardingRules.get", r.Scope, read, labelFields, untrimmed)
	if err != nil {
		return err
	}
	request := r.Labels.request(old, current.Labels, current.LabelFingerprint)
	return write(ctx, c, "forwardingRules.setLabels", r.Scope, c.api.ForwardingRules.SetLabels(r.Project, r.Region, r.Name, request))
}
