package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const (
	ignoredUsage     = "Accepted for cloud-provider-gcp's sake. It has no effect."
	unsupportedUsage = "Accepted only while it is off: this build cannot "
)

// addIgnoredFlags takes the flags of cloud-provider-gcp that tune its polling, or ask for what we always do.
func addIgnoredFlags(fs *pflag.FlagSet) {
	for _, name := range []string{
		"node-status-update-frequency", "node-monitor-period", "route-reconciliation-period", "min-resync-period",
		"controller-start-interval", "log-flush-frequency", "node-sync-period",
	} {
		fs.Duration(name, 0, ignoredUsage)
	}
	for _, name := range []string{
		"concurrent-service-syncs", "concurrent-node-syncs", "concurrent-node-status-updates", "concurrent-node-lifecycle-syncs",
		"webhook-secure-port",
	} {
		fs.Int(name, 0, ignoredUsage)
	}
	for _, name := range []string{"allow-untagged-cloud", "contention-profiling", "enable-multi-project", "enable-l4-ilb-fine-grained-lock"} {
		fs.Bool(name, false, ignoredUsage)
	}
	for _, name := range []string{
		"feature-gates", "kube-api-content-type", "cloud-provider-gce-l7lb-src-cidrs", "external-cloud-volume-plugin",
		"leader-migration-config", "logging-format", "vmodule", "address",
		// These say how to serve webhooks, and cloud-provider-gcp serves none unless --webhooks asks for some.
		"webhook-bind-address", "webhook-cert-dir", "webhook-tls-cert-file", "webhook-tls-private-key-file",
		"webhook-tls-cipher-suites", "webhook-tls-curve-preferences", "webhook-tls-min-version", "webhook-tls-sni-cert-key",
	} {
		fs.String(name, "", ignoredUsage)
	}
}

// addUnsupportedFlags takes the flags that ask for something that we do not do.
func addUnsupportedFlags(fs *pflag.FlagSet) {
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
		fs.Bool(name, false, unsupportedUsage+ability+".")
	}
	fs.Int("port", 0, unsupportedUsage+"serve plain HTTP.")
	fs.String("webhooks", "", unsupportedUsage+"serve cloud-provider-gcp's webhooks.")
}

func addLegacyFlags(fs *pflag.FlagSet) {
	addIgnoredFlags(fs)
	addUnsupportedFlags(fs)
	fs.VisitAll(func(f *pflag.Flag) {
		f.Hidden = f.Hidden || f.Usage == ignoredUsage || strings.HasPrefix(f.Usage, unsupportedUsage)
	})
}

// checkLegacyFlags returns the names of the ignored flags that were given,
// and an error for each unsupported one.
func checkLegacyFlags(fs *pflag.FlagSet) (ignoredFlags []string, errs []error) {
	fs.Visit(func(f *pflag.Flag) {
		ability, unsupported := strings.CutPrefix(f.Usage, unsupportedUsage)
		if unsupported && f.Value.String() != f.DefValue {
			errs = append(errs,
				fmt.Errorf("--%s is not supported: this build cannot %s", f.Name, strings.TrimSuffix(ability, ".")))
		} else if f.Usage == ignoredUsage {
			ignoredFlags = append(ignoredFlags, "--"+f.Name)
		}
	})
	// The other gates switch on what we always do, or concern code that we do not have.
	if slices.Contains(splitList(fs.Lookup("feature-gates").Value.String()), "cloudcontrollermanagerwebhook=true") {
		errs = append(errs,
			errors.New("the feature gate CloudControllerManagerWebhook is not supported: "+
				"this build cannot serve cloud-provider-gcp's webhooks"))
	}
	return ignoredFlags, errs
}
