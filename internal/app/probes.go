package app

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"

	"github.com/spf13/pflag"

	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/loadbalancers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// probes say how load balancers check the health of Nodes.
type probes struct {
	port    int
	path    string
	sources ranges
}

func (p *probes) addFlags(fs *pflag.FlagSet) {
	fs.IntVar(&p.port, "lb-health-check-port", loadbalancers.DefaultCheckPort,
		"The port where load balancers probe Nodes, for Services with the Cluster traffic policy.")
	fs.StringVar(&p.path, "lb-health-check-path", loadbalancers.DefaultCheckPath, "The HTTP path of those probes.")
	fs.Var(&p.sources, "cloud-provider-gce-lb-src-cidrs", "The IPv4 ranges that load balancers' probes come from.")
}

// GCE's legacy health checks take no query.
var requestPath = regexp.MustCompile(`^/[-\w.~!$&()*+,;=:@%/]*$`)

const maxPathLength = 1024

func (p *probes) validate() (errs []error) {
	if p.port < 1 || p.port > 65535 {
		errs = append(errs, errors.New("--lb-health-check-port must be from 1 to 65535"))
	}
	if !requestPath.MatchString(p.path) || len(p.path) > maxPathLength {
		errs = append(errs,
			fmt.Errorf("--lb-health-check-path must start with /, have no quote, space or query, and fit in %d bytes; got %.100q",
				maxPathLength, p.path))
	}
	if len(p.sources) > gce.MaxFirewallSources {
		errs = append(errs, fmt.Errorf("--cloud-provider-gce-lb-src-cidrs takes at most %d ranges", gce.MaxFirewallSources))
	}
	return errs
}

// ranges is --cloud-provider-gce-lb-src-cidrs. Nil means that the flag was not given.
type ranges []netip.Prefix

func (r *ranges) Type() string { return "cidrs" }

func (r *ranges) String() string {
	prefixes := *r
	if prefixes == nil {
		prefixes = loadbalancers.DefaultCheckSources()
	}
	return joinPrefixes(prefixes)
}

// Set adds to what earlier uses of the flag said.
func (r *ranges) Set(value string) error {
	items := splitList(value)
	if len(items) == 0 {
		return errors.New("want at least one range")
	}
	for _, item := range items {
		prefix, err := netip.ParsePrefix(item)
		if err != nil || !prefix.Addr().Is4() {
			return fmt.Errorf("%.100q is not an IPv4 range such as 35.191.0.0/16", item)
		}
		*r = append(*r, prefix)
	}
	return nil
}
