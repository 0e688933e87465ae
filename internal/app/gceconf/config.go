// Package gceconf reads gce.conf, the configuration file of cloud-provider-gcp,
// completes it from the metadata server and builds the token source that it
// describes.
package gceconf

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Config is a checked gce.conf. Project, NetworkProject, Zone and Network may
// be empty until Complete has run.
type Config struct {
	// Project and NetworkProject are each an ID or a number.
	Project        string
	NetworkProject string
	Zone           string
	// Network and Subnetwork are each a bare name, a resource path or a URL.
	Network    string
	Subnetwork string

	NodeTags       []string
	InstancePrefix string
	// BorrowedGroupPrefix names instance groups that somebody else fills.
	BorrowedGroupPrefix string
	// Endpoint ends in a slash. Empty means Google's public endpoint.
	Endpoint string

	IPv6First     bool
	ILBSubsets    bool
	SkipGroups    bool
	SkipFirewalls bool

	// Warnings describe the parts of the file that are ignored.
	Warnings []string

	tokenURL  string
	tokenBody string
}

// Region returns the region that Zone is in.
func (c *Config) Region() string {
	return c.Zone[:max(0, strings.LastIndex(c.Zone, "-"))]
}

const (
	namePattern    = `[a-z]([-a-z0-9]{0,61}[a-z0-9])?`
	prefixPattern  = `[a-z][-a-z0-9]{0,62}`
	projectPattern = `([a-z0-9][-a-z0-9.]{0,252}:)?[a-z0-9][-a-z0-9]{0,62}`
	// A resource path may leave out the endpoint, or the project too.
	ownerPattern = `((https?://[-a-z0-9.:\[\]]+(/[-\w]+)*/)?projects/` + projectPattern + `/)?`
)

// A form is what a value must look like before it may become part of a URL,
// a filter or a firewall rule.
type form struct {
	pattern *regexp.Regexp
	want    string
}

func newForm(pattern, want string) form {
	return form{regexp.MustCompile(`^(` + pattern + `)$`), want}
}

var (
	projectForm    = newForm(projectPattern, "a project ID or number")
	zoneForm       = newForm(`[a-z][a-z0-9]*(-[a-z0-9]+){2,4}`, "a zone such as us-central1-b")
	networkForm    = newForm(`(`+ownerPattern+`global/networks/)?`+namePattern, "the name or URL of a network")
	subnetworkForm = newForm(`(`+ownerPattern+`regions/`+namePattern+`/subnetworks/)?`+namePattern, "the name or URL of a subnetwork")
	tagForm        = newForm(namePattern, "one network tag (write one node-tags line for each)")
	prefixForm     = newForm(prefixPattern, "the start of a VM name")
	groupForm      = newForm(prefixPattern, "the start of an instance group's name")
	switchForm     = newForm(`enabled|disabled`, "Enabled or Disabled")
	stackForm      = newForm(`ipv4|ipv4_ipv6|ipv6`, "IPV4, IPV4_IPV6 or IPV6")
)

// clean folds case, since GCE has no upper-case names. An empty value passes.
func (f form) clean(key, value string) (string, error) {
	cleaned := strings.ToLower(strings.TrimSpace(value))
	if cleaned != "" && !f.pattern.MatchString(cleaned) {
		return "", fmt.Errorf("%s: %.100q is not %s", key, value, f.want)
	}
	return cleaned, nil
}

// newConfig reports every bad value at once, to save the operator restarts.
func newConfig(g global, warnings []string) (*Config, error) {
	var errs []error
	keep := func(value string, err error) string {
		errs = append(errs, err)
		return value
	}
	c := &Config{
		Project:        keep(projectForm.clean("project-id", g.ProjectID)),
		NetworkProject: keep(projectForm.clean("network-project-id", g.NetworkProjectID)),
		Zone:           keep(zoneForm.clean("local-zone", g.LocalZone)),
		Network:        keep(networkForm.clean("network-name", g.NetworkName)),
		Subnetwork:     keep(subnetworkForm.clean("subnetwork-name", g.SubnetworkName)),
		Endpoint:       keep(cleanEndpoint(g.APIEndpoint)),
		IPv6First:      keep(stackForm.clean("stack-type", g.StackType)) == "ipv6",
		Warnings:       warnings,
		tokenURL:       keep(cleanTokenURL(g.TokenURL)),
		tokenBody:      g.TokenBody,

		BorrowedGroupPrefix: keep(groupForm.clean("external-instance-groups-prefix", g.ExternalInstanceGroupsPrefix)),
		SkipFirewalls:       keep(switchForm.clean("firewall-rules-management", g.FirewallRulesManagement)) == "disabled",
	}
	for _, value := range g.NodeTags {
		if tag := keep(tagForm.clean("node-tags", value)); tag != "" && !slices.Contains(c.NodeTags, tag) {
			c.NodeTags = append(c.NodeTags, tag)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	c.setPrefix(g.NodeInstancePrefix)
	c.setFeatures(g.AlphaFeatures)
	return c, nil
}

// setPrefix only warns: Nodes are found without a prefix too.
func (c *Config) setPrefix(value string) {
	var err error
	if c.InstancePrefix, err = prefixForm.clean("node-instance-prefix", value); err != nil {
		c.Warnings = append(c.Warnings, err.Error()+", and is ignored")
	}
}

// setFeatures does not split on commas. cloud-provider-gcp does not either, and
// a feature that it ignored would change load balancers if we honoured it.
func (c *Config) setFeatures(features []string) {
	for _, feature := range features {
		switch strings.ToLower(strings.TrimSpace(feature)) {
		case "":
		case "ilbsubsets":
			c.ILBSubsets = true
		case "skipigsmanagement":
			c.SkipGroups = true
		default:
			c.Warnings = append(c.Warnings, fmt.Sprintf(
				"alpha-features: %.100q is ignored; ILBSubsets and SkipIGsManagement are known, one to a line", feature))
		}
	}
}

// cleanEndpoint and cleanTokenURL never echo the value: a URL can hold a secret.
func cleanEndpoint(value string) (string, error) {
	value = strings.TrimRight(strings.TrimSpace(value), "/")
	if value == "" {
		return "", nil
	}
	u, ok := parseHTTP(value)
	if !ok || u.User != nil || strings.ContainsAny(value, "?#") || !strings.HasSuffix(u.Path, "/compute/v1") {
		return "", errors.New("api-endpoint: want an http or https URL that ends in /compute/v1/, with no password or query")
	}
	return u.String() + "/", nil
}

func cleanTokenURL(value string) (string, error) {
	value = strings.TrimSpace(value)
	if value == "" || strings.EqualFold(value, defaultCredentials) {
		return strings.ToLower(value), nil
	}
	if _, ok := parseHTTP(value); !ok {
		return "", errors.New("token-url: want an http or https URL, or nil for Application Default Credentials")
	}
	return value, nil
}

func parseHTTP(value string) (*url.URL, bool) {
	u, err := url.Parse(value)
	return u, err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}
