package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const (
	unneededUsage = "Accepted for cloud-provider-gcp's sake. It has no effect."
	lackingUsage  = "Accepted only while it is off: this build cannot "
)

// addUnneededFlags takes the flags that tune cloud-provider-gcp's polling, or ask for what we always do.
func addUnneededFlags(fs *pflag.FlagSet) {
	for _, name := range []string{
		"node-status-update-frequency", "node-monitor-period", "route-reconciliation-period", "min-resync-period",
		"controller-start-interval", "log-flush-frequency", "node-sync-period",
	} {
		fs.Duration(name, 0, unneededUsage)
	}
	for _, name := range []string{
		"concurrent-service-syncs", "concurrent-node-syncs", "concurrent-node-status-updates", "concurrent-node-lifecycle-syncs",
		"webhook-secure-port",
	} {
		fs.Int(name, 0, unneededUsage)
	}
	for _, name := range []string{"allow-untagged-cloud", "contention-profiling", "enable-multi-project", "enable-l4-ilb-fine-grained-lock"} {
		fs.Bool(name, false, unneededUsage)
	}
	for _, name := range []string{
		"feature-gates", "kube-api-content-type", "cloud-provider-gce-l7lb-src-cidrs", "external-cloud-volume-plugin",
		"leader-migration-config", "logging-format", "vmodule", "address",
		// These say how to serve webhooks, and cloud-provider-gcp serves none unless --webhooks asks for some.
		"webhook-bind-address", "webhook-cert-dir", "webhook-tls-cert-file", "webhook-tls-private-key-file",
		"webhook-tls-cipher-suites", "webhook-tls-curve-preferences", "webhook-tls-min-version", "webhook-tls-sni-cert-key",
	} {
		fs.String(name, "", unneededUsage)
	}
}

// addLackingFlags takes the flags that ask for something that we do not do.
func addLackingFlags(fs *pflag.FlagSet) {
	for name, ability := range map[string]string{
		"enable-leader-migration":                  "take controllers over from kube-controller-manager",
		"enable-rbs-default-l4-netlb":              "leave unmarked external Services to ingress-gce",
		"enable-l4-lb-annotations":                 "annotate Services with the names of their resources",
		"enable-l4-deny-firewall":                  "make deny rules",
		"enable-l4-deny-firewall-rollback-cleanup": "delete the deny rules of live Services",
		"enable-gke-tenant-controller":             "serve GKE tenants",
		"enable-multi-subnet-cluster":              "keep GKE's NodeTopology",
		"enable-multi-networking":                  "give Pods more than one network",
	} {
		fs.Bool(name, false, lackingUsage+ability+".")
	}
	fs.Int("port", 0, lackingUsage+"serve plain HTTP.")
	fs.String("webhooks", "", lackingUsage+"serve cloud-provider-gcp's webhooks.")
}

func addLegacyFlags(fs *pflag.FlagSet) {
	addUnneededFlags(fs)
	addLackingFlags(fs)
	fs.VisitAll(func(f *pflag.Flag) {
		f.Hidden = f.Hidden || f.Usage == unneededUsage || strings.HasPrefix(f.Usage, lackingUsage)
	})
}

// checkLegacyFlags returns the names of the unneeded flags that were given, and an error for each that we cannot honour.
func checkLegacyFlags(fs *pflag.FlagSet) (unneeded []string, errs []error) {
	fs.Visit(func(f *pflag.Flag) {
		if ability, lacking := strings.CutPrefix(f.Usage, lackingUsage); lacking && f.Value.String() != f.DefValue {
			errs = append(errs, fmt.Errorf("--%s is not supported: this build cannot %s", f.Name, strings.TrimSuffix(ability, ".")))
		} else if f.Usage == unneededUsage {
			unneeded = append(unneeded, "--"+f.Name)
		}
	})
	// The other gates switch on what we always do, or concern code that we do not have.
	if slices.Contains(splitList(fs.Lookup("feature-gates").Value.String()), "cloudcontrollermanagerwebhook=true") {
		errs = append(errs, errors.New("the feature gate CloudControllerManagerWebhook is not supported: this build cannot serve cloud-provider-gcp's webhooks"))
	}
	return unneeded, errs
}
