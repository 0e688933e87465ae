package gce

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
)

// GCE's limits on one firewall rule.
const (
	MaxFirewallPortRanges = 100
	MaxFirewallSources    = 5000
	maxTargetTags         = 70
)

const firewallFields = "name,description,network,priority,direction,disabled,allowed,denied," +
	"sourceRanges,destinationRanges,sourceTags,sourceServiceAccounts,targetTags,targetServiceAccounts"

// KindFirewall is a firewall rule.
const KindFirewall Kind = "firewalls"

var _ = register(Descriptor{
	Kind: KindFirewall, Level: LevelNetwork, Noun: "firewall-rules",
	ReadPermissions: []string{"compute.firewalls.list"},
	WritePermissions: []string{
		"compute.firewalls.create", "compute.firewalls.delete", "compute.firewalls.get", "compute.firewalls.update",
		"compute.networks.updatePolicy",
	},
	list: asResources((*Client).listFirewalls),
	delete: func(ctx context.Context, c *Client, k Key) error {
		return write(ctx, c, "firewalls.delete", k.Scope, c.api.Firewalls.Delete(k.Project, k.Name))
	},
	validate: func(resource Resource) error {
		rule := resource.(*Firewall)
		return checkTargetTags(rule.Key, rule.TargetTags)
	},
})

// Firewall is a VPC firewall rule that lets traffic in. Its lists are sorted.
type Firewall struct {
	Key
	Description string
	Network     Key
	Priority    int64
	Allowed     []PortRange
	// Sources are CIDRs. In Destinations a single IPv4 address has no "/32", and none means all.
	Sources, Destinations []string
	TargetTags            []string
	// Tampered means that the rule is disabled, or selects by something that we
	// never set. An update clears it.
	Tampered bool
	// Disabled implies Tampered.
	Disabled bool
	// Inverted means that the rule denies, or is for egress. No update can change that.
	Inverted bool
}

// Ref implements Resource.
func (f *Firewall) Ref() Ref { return Ref{KindFirewall, f.Key} }

// Describe implements Resource.
func (f *Firewall) Describe() string { return f.Description }

func (f *Firewall) fields() []Field {
	return []Field{
		textField("description", f.Description, InPlace),
		textField("network", f.Network.Name, ByReplacement),
		textField("priority", strconv.FormatInt(f.Priority, 10), InPlace),
		portsField("allowed", f.Allowed, InPlace),
		listField("sources", f.Sources, InPlace),
		listField("destinations", f.Destinations, InPlace),
		listField("targetTags", f.TargetTags, NotCompared), // SetFirewallTags keeps them current.
		boolField("disabled", f.Disabled, InPlace),
		boolField("tampered", f.Tampered && !f.Disabled, InPlace),
		boolField("inverted", f.Inverted, ByReplacement),
	}
}

func (f *Firewall) references() []Ref { return nil }

func (c *Client) listFirewalls(ctx context.Context, project Scope, selector Selector) (Listing[*Firewall], error) {
	newCall := func() *compute.FirewallsListCall { return c.api.Firewalls.List(project.Project) }
	fetch := pages(newCall, firewallFields, func(l *compute.FirewallList) page[compute.Firewall] {
		return page[compute.Firewall]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
	})
	return list(ctx, c, "firewalls.list", project, selector, fetch, trimFirewall)
}

func trimFirewall(project Scope, rule *compute.Firewall) *Firewall {
	var allowed []PortRange
	for _, entry := range rule.Allowed {
		allowed = append(allowed, parsePorts(entry.IPProtocol, entry.Ports)...)
	}
	return &Firewall{
		Key: project.Key(rule.Name), Description: rule.Description, Network: linkedKey(rule.Network), Priority: rule.Priority,
		Allowed:      MergePorts(allowed...),
		Sources:      sortedSet(mapEach(rule.SourceRanges, normalCIDR)),
		Destinations: sortedSet(mapEach(rule.DestinationRanges, normalDestination)),
		TargetTags:   sortedSet(rule.TargetTags),
		Tampered:     rule.Disabled || len(rule.SourceTags)+len(rule.SourceServiceAccounts)+len(rule.TargetServiceAccounts) > 0,
		Disabled:     rule.Disabled,
		Inverted:     rule.Direction == "EGRESS" || len(rule.Denied) > 0,
	}
}

func normalDestination(text string) string {
	if strings.Contains(text, ":") {
		return normalCIDR(text)
	}
	return strings.TrimSuffix(normalCIDR(text), "/32")
}

func normalCIDR(text string) string {
	if ip, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(ip, ip.BitLen()).String()
	}
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix.Masked().String()
	}
	return text
}

func (f *Firewall) insert(ctx context.Context, c *Client) (Resource, error) {
	body := f.body()
	body.Name, body.Network = f.Name, f.Network.link("networks")
	return f, write(ctx, c, "firewalls.insert", f.Scope, c.api.Firewalls.Insert(f.Project, body))
}

func (f *Firewall) update(ctx context.Context, c *Client, old Resource) error {
	if old.(*Firewall).Tampered {
		return c.overwriteFirewall(ctx, f)
	}
	patch := f.body()
	patch.ForceSendFields = []string{"Description", "DestinationRanges"}
	return c.patchFirewall(ctx, f.Key, patch)
}

// overwriteFirewall replaces the whole rule, in order to clear the selectors that we never set. A patch would have
// to send lists of service accounts together with tags, and GCE may refuse that even when the lists are empty.
func (c *Client) overwriteFirewall(ctx context.Context, f *Firewall) error {
	rule, err := get(ctx, c, "firewalls.get", f.Scope, c.api.Firewalls.Get(f.Project, f.Name), "*", untrimmed)
	if err != nil {
		return err
	}
	ours := f.body()
	rule.Description, rule.Priority, rule.Allowed = ours.Description, ours.Priority, ours.Allowed
	rule.SourceRanges, rule.DestinationRanges, rule.TargetTags = ours.SourceRanges, ours.DestinationRanges, ours.TargetTags
	rule.SourceTags, rule.SourceServiceAccounts, rule.TargetServiceAccounts = nil, nil, nil
	rule.Disabled, rule.ForceSendFields = false, []string{"Disabled"}
	return write(ctx, c, "firewalls.update", f.Scope, c.api.Firewalls.Update(f.Project, f.Name, rule))
}

// SetFirewallTags replaces a rule's target tags and leaves the rest of it alone.
func (c *Client) SetFirewallTags(ctx context.Context, rule Key, tags []string) error {
	return c.patchFirewall(ctx, rule, &compute.Firewall{TargetTags: tags})
}

func (c *Client) patchFirewall(ctx context.Context, rule Key, patch *compute.Firewall) error {
	if err := checkTargetTags(rule, patch.TargetTags); err != nil {
		return err
	}
	return write(ctx, c, "firewalls.patch", rule.Scope, c.api.Firewalls.Patch(rule.Project, rule.Name, patch))
}

func (f *Firewall) body() *compute.Firewall {
	body := &compute.Firewall{
		Description: f.Description, Priority: f.Priority,
		SourceRanges: f.Sources, DestinationRanges: f.Destinations, TargetTags: f.TargetTags,
	}
	for _, ports := range f.Allowed {
		if !slices.ContainsFunc(body.Allowed, func(a *compute.FirewallAllowed) bool { return a.IPProtocol == ports.Protocol }) {
			body.Allowed = append(body.Allowed, &compute.FirewallAllowed{IPProtocol: ports.Protocol})
		}
		entry := body.Allowed[len(body.Allowed)-1]
		entry.Ports = append(entry.Ports, ports.Span())
	}
	return body
}

// checkTargetTags guards every firewall write: a rule without target tags
// applies to every VM in the network.
func checkTargetTags(rule Key, tags []string) error {
	if len(tags) == 0 || len(tags) > maxTargetTags {
		return &failure{ErrInvalid, fmt.Sprintf("firewall rule %s needs 1 to %d target tags, not %d; set node-tags in gce.conf",
			rule.Name, maxTargetTags, len(tags))}
	}
	return nil
}
