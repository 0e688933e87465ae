package app

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	serveroptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/config"
	configoptions "k8s.io/component-base/config/options"

	"github.com/gce-reconciler/gce-reconciler/internal/app/election"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// maxVolumesVariable is the environment variable that sets kube-scheduler's attach limit for in-tree volumes.
const maxVolumesVariable = "KUBE_MAX_PD_VOLS"

// The values of --lb-drift.
const repairDrift, reportDrift = "repair", "report"

type options struct {
	flags *pflag.FlagSet
	// ignoredFlags names the flags that were given and have no effect.
	ignoredFlags []string

	cloudProvider string
	cloudConfig   string
	clusterName   string
	controllers   selection
	podNetwork    podNetwork
	verbosity     int

	ignoreContradictions bool

	kubeconfig  string
	master      string
	kubeQPS     float32
	kubeBurst   int
	useAccounts bool
	// kubeLoader, if set, finds the API server as kubectl does.
	kubeLoader clientcmd.ClientConfig

	election  config.LeaderElectionConfiguration
	serving   *serveroptions.SecureServingOptions
	auth      auth
	profiling bool

	budgets         budgets
	filterLocally   bool
	refreshInterval time.Duration
	subscription    string

	internalDNS        bool
	outOfServiceTaint  bool
	deleteReplaced     bool
	deletionsPerMinute int
	tagFallback        bool

	maxAttachedVolumes attachlimit.Setting
	attachNodeMetrics  bool
	probes             probes
	drift              string
	backendServices    backendServices
	labels             labelsFlag
	guard              guardOptions
}

func newOptions() *options {
	serving := serveroptions.NewSecureServingOptions()
	serving.BindPort, serving.Required = 10258, false
	// With no CertDirectory, the self-signed certificate stays in memory.
	serving.ServerCert = serveroptions.GeneratableKeyCert{PairName: component}
	return &options{
		budgets: budgets{named: map[gce.Bucket]int{}},
		serving: serving,
		auth:    newAuth(),
		election: config.LeaderElectionConfiguration{
			LeaderElect:       true,
			ResourceLock:      resourcelock.LeasesResourceLock,
			ResourceNamespace: "kube-system",
			ResourceName:      "cloud-controller-manager",
			LeaseDuration:     metav1.Duration{Duration: 15 * time.Second},
			RenewDeadline:     metav1.Duration{Duration: 10 * time.Second},
			// A standby that may not watch the Lease polls every 1 to 2.2 periods, and can
			// lose a poll at each end of the Lease. So the usual 2 s would allow a 24 s failover.
			RetryPeriod: metav1.Duration{Duration: time.Second},
		},
	}
}

func (o *options) addFlags(fs *pflag.FlagSet) {
	o.flags = fs
	fs.SetNormalizeFunc(cliflag.WordSepNormalizeFunc)
	fs.StringVar(&o.cloudProvider, "cloud-provider", "gce", "The cloud provider. Only gce is valid.")
	fs.StringVar(&o.cloudConfig, "cloud-config", "", "Path to gce.conf. The metadata server supplies what it leaves out.")
	fs.StringVar(&o.clusterName, "cluster-name", "kubernetes", "The cluster's name, which starts the names of its routes.")
	fs.Var(&o.controllers, "controllers",
		"Controllers to run: * for all, name to add one, -name to leave one out. Names: "+availableControllers()+".")
	o.podNetwork.addFlags(fs)
	fs.BoolVar(&o.ignoreContradictions, "ignore-contradictions", false,
		"Write even where the Nodes, their VMs or live resources contradict a setting. It is for a deliberate move.")
	fs.IntVarP(&o.verbosity, "v", "v", 0, "Log verbosity. 4 and above include debug lines.")

	fs.StringVar(&o.kubeconfig, "kubeconfig", "", "Path to a kubeconfig. Without it, the Pod's ServiceAccount is used.")
	fs.StringVar(&o.master, "master", "", "Address of the API server, overriding the kubeconfig's.")
	fs.Float32Var(&o.kubeQPS, "kube-api-qps", 1000,
		"Requests a second that the controllers may send to the API server. Below 0, there is no limit.")
	fs.IntVar(&o.kubeBurst, "kube-api-burst", 2000, "Requests that the controllers may send to the API server in a burst.")
	fs.BoolVar(&o.useAccounts, "use-service-account-credentials", false,
		"Write as the node-controller, service-controller, route-controller and cloud-provider accounts of kube-system.")

	configoptions.BindLeaderElectionFlags(&o.election, fs)
	o.serving.AddFlags(fs)
	fs.Lookup("secure-port").Usage = "The HTTPS port of /healthz, /readyz and /metrics. 0 serves nothing."
	o.auth.addFlags(fs)
	fs.BoolVar(&o.profiling, "profiling", true, "Serve /debug/pprof/ to authorised callers.")
	addLegacyFlags(fs)

	fs.Var(&o.budgets, "gce-budget",
		"Compute calls a minute: a number for every quota bucket, bucket=number pairs, or both. Buckets: "+bucketNames()+".")
	fs.BoolVar(&o.filterLocally, "gce-filter-locally", false,
		"List without filters, for projects so large that filtered lists exhaust their own quota.")
	fs.DurationVar(&o.refreshInterval, "gce-refresh-interval", gcecache.DefaultRefresh,
		"How often the cache reads GCE again. At least 1s.")
	fs.StringVar(&o.subscription, "gce-events-subscription", "",
		"A Pub/Sub subscription to Compute's audit entries, as projects/P/subscriptions/S. While they flow, the refresh slows to 10m.")

	fs.BoolVar(&o.internalDNS, "node-internal-dns", false, "Add the VM's internal DNS name to each Node's addresses.")
	fs.BoolVar(&o.outOfServiceTaint, "node-out-of-service-taint", false,
		"Also put the out-of-service taint on a Node whose VM has stopped: at once for a Spot VM, else when it is NotReady.")
	fs.BoolVar(&o.deleteReplaced, "delete-replaced-nodes", false,
		"Delete a Node whose VM was replaced by another of the same name.")
	fs.IntVar(&o.deletionsPerMinute, "node-deletions-per-minute", nodes.DefaultDeletionsPerMinute,
		"The most Nodes whose deletion may begin in a minute.")
	fs.BoolVar(&o.tagFallback, "node-tag-fallback", false,
		"Use a VM's longest network tag as a firewall target if none is a prefix of its name.")

	fs.Var(&o.maxAttachedVolumes, "max-attached-volumes",
		"The most Persistent Disk volumes on a Node, or auto for its machine type's maximum. Defaults to $"+maxVolumesVariable+".")
	fs.BoolVar(&o.attachNodeMetrics, "attach-limit-node-metrics", false,
		"Also export each limited Node's attachments, as one series for each Node.")
	o.probes.addFlags(fs)
	fs.StringVar(&o.drift, "lb-drift", repairDrift,
		"What to do about an outside edit of a load balancer: repair undoes it, and report only says so.")
	fs.BoolVar(&o.backendServices.enabled, "lb-backend-services", false,
		"Build and adopt ingress-gce's L4 load balancers: external backend services, IPv6 and endpoint groups.")
	fs.Var(&o.labels, "lb-labels", "Labels for every forwarding rule and reserved address, as key=value with commas between.")
	o.guard.addFlags(fs)
}

func (o *options) completeAttachLimit() error {
	if o.maxAttachedVolumes != attachlimit.None {
		return nil
	}
	if err := o.maxAttachedVolumes.Set(os.Getenv(maxVolumesVariable)); err != nil {
		return fmt.Errorf("%s: %w", maxVolumesVariable, err)
	}
	return nil
}

// validate completes the options, and reports every bad one at once.
func (o *options) validate() error {
	errs := append(o.serving.Validate(), o.probes.validate()...)
	errs = append(errs, o.guard.validate(o.serving)...)
	ignoredFlags, unsupported := checkLegacyFlags(o.flags)
	o.ignoredFlags = ignoredFlags
	errs = slices.Concat(errs, unsupported, o.auth.validate(),
		o.podNetwork.complete(o.controllers, o.flags.Changed("configure-cloud-routes")))
	errs = append(errs, o.completeAttachLimit(), election.Validate(o.election))
	require := func(ok bool, message string) {
		if !ok {
			errs = append(errs, errors.New(message))
		}
	}
	require(strings.EqualFold(o.cloudProvider, "gce"), fmt.Sprintf("--cloud-provider must be gce, not %q", o.cloudProvider))
	require(len(o.controllers.enabled()) > 0, "--controllers selects nothing; to leave one out, write *,-name")
	o.drift = strings.ToLower(lenient.Clean(o.drift))
	require(o.drift == repairDrift || o.drift == reportDrift, fmt.Sprintf("--lb-drift must be repair or report, not %.40q", o.drift))
	require(o.verbosity >= 0, "--v must not be negative")
	require(!math.IsNaN(float64(o.kubeQPS)), "--kube-api-qps must be a number")
	require(o.kubeBurst > 0 || o.kubeQPS <= 0, "--kube-api-burst must be at least 1")
	require(o.refreshInterval >= time.Second, "--gce-refresh-interval must be at least 1s")
	o.subscription = lenient.Clean(o.subscription)
	require(o.subscription == "" || gce.ValidSubscription(o.subscription),
		fmt.Sprintf("--gce-events-subscription must be projects/PROJECT/subscriptions/NAME, not %.80q", o.subscription))
	require(o.deletionsPerMinute > 0,
		"--node-deletions-per-minute must be at least 1; to delete none, use --controllers=*,-cloud-node-lifecycle")
	return errors.Join(errs...)
}
