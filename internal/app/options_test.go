package app

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/leaderelection"

	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func parse(args ...string) (*options, error) {
	o, fs := newOptions(), pflag.NewFlagSet("", pflag.ContinueOnError)
	o.addFlags(fs)
	if err := fs.Parse(args); err != nil {
		return nil, err
	}
	return o, o.validate()
}

func mustParse(t *testing.T, args ...string) *options {
	t.Helper()
	o, err := parse(args...)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestDefaultsShareTheLeaseAndFailOverInTime(t *testing.T) {
	e := mustParse(t).election
	if !e.LeaderElect || e.ResourceNamespace != "kube-system" || e.ResourceName != "cloud-controller-manager" {
		t.Errorf("got %+v", e)
	}
	slowestPoll := time.Duration(float64(e.RetryPeriod.Duration) * (1 + leaderelection.JitterFactor))
	if worst := e.LeaseDuration.Duration + 2*slowestPoll; worst > 20*time.Second {
		t.Errorf("failover after a crash can take %s", worst)
	}
}

func TestFlagsKeepTheirUsualSpelling(t *testing.T) {
	o := mustParse(t, strings.Fields(`--cloud-provider=gce --cloud-config=c --kubeconfig=k --master=m --cluster-name=n
		--leader-elect=true --leader-elect-lease-duration=137s --leader-elect-renew-deadline=107s --leader-elect-retry-period=26s
		--leader-elect-resource-lock=leases --leader-elect-resource-name=l --leader-elect-resource-namespace=ns
		--secure-port=0 --bind-address=127.0.0.1 --tls-min-version=VersionTLS12 --configure-cloud-routes=false
		--kube-api-qps=20 --kube-api-burst=30 --v=3`)...)
	if o.verbosity != 3 || o.podNetwork.routes || o.serving.BindPort != 0 || o.kubeQPS != 20 || o.election.RetryPeriod.Seconds() != 26 {
		t.Errorf("got %+v", o)
	}
	if got := mustParse(t, "-v=4").verbosity; got != 4 {
		t.Errorf("-v=4 gave %d", got)
	}
}

func TestLabelsAddUpAndAreChecked(t *testing.T) {
	if got := mustParse(t, "--lb-labels=team=shop,tier=1", "--lb-labels=tier=2").labels.String(); got != "team=shop,tier=2" {
		t.Errorf("got %s", got)
	}
	if _, err := parse("--lb-labels=a b=c"); err == nil {
		t.Error("a key that GCE refuses is accepted")
	}
}

func TestLeaseSettingsThatKubernetesAcceptsAreAccepted(t *testing.T) {
	for _, setting := range []string{"270s 240s 60s", "100s 90s 20s", "10500ms 10s 2s", "900ms 600ms 100ms"} {
		d := strings.Fields(setting)
		_, err := parse("--leader-elect-lease-duration="+d[0], "--leader-elect-renew-deadline="+d[1], "--leader-elect-retry-period="+d[2])
		if err != nil {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

func TestControllerSelection(t *testing.T) {
	all := []string{nodeController, lifecycleController, serviceController, routeController, ipamController, volumeController, attachLimitController, nodeGroupController}
	but := func(off ...string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(off, name) })
	}
	for args, want := range map[string][]string{
		"--v=0":           all,
		"--controllers=*": all,
		"--controllers=*,-nodeipam,-node-route-controller,-gke-service,-gkenetworkparamset": but(routeController, ipamController),
		"--controllers=-service,*,-volume-topology-controller":                              but(serviceController, volumeController),
		"--controllers=cloud-node|--controllers=cloud-node-lifecycle-controller":            all[:2],
		`--controllers="*, -Volumes,"`:                                                      but(volumeController),
		"--controllers=volumes,-volumes":                                                    {volumeController},
	} {
		if got := mustParse(t, strings.Split(args, "|")...).controllers.enabled(); !slices.Equal(got, want) {
			t.Errorf("%s selects %v, want %v", args, got, want)
		}
	}
}

func TestBucketsOwnBudgetBeatsTheBareOne(t *testing.T) {
	for args, rest := range map[string]int{
		"--gce-budget=reads=50":                  gce.DefaultBudget,
		"--gce-budget=600, Reads = 50":           600,
		"--gce-budget=reads=50|--gce-budget=600": 600,
	} {
		want := map[gce.Bucket]int{}
		for _, bucket := range gce.Buckets() {
			want[bucket] = rest
		}
		want["reads"] = 50
		if diff := cmp.Diff(want, mustParse(t, strings.Split(args, "|")...).budgets.perBucket()); diff != "" {
			t.Errorf("%s: %s", args, diff)
		}
	}
}

func TestProbeRangesReplaceTheDefaults(t *testing.T) {
	const name = "--cloud-provider-gce-lb-src-cidrs="
	o := mustParse(t, name+`"192.0.2.0/24, 198.51.100.0/24,"`, name+"10.0.0.0/8")
	if got := o.probes.sources.String(); got != "192.0.2.0/24,198.51.100.0/24,10.0.0.0/8" {
		t.Errorf("got %s", got)
	}
	if _, err := parse(name + strings.Repeat("10.0.0.0/8,", gce.MaxFirewallSources+1)); err == nil {
		t.Error("more ranges than a rule holds were accepted")
	}
}

func TestBadFlagsNameTheCause(t *testing.T) {
	for arg, want := range map[string]string{
		"--cloud-provider=aws":                     "must be gce",
		"--controllers=*,gke-service":              "this build has no gke-service-lb-controller",
		"--controllers=*,-nodes":                   `unknown controller "nodes"`,
		"--controllers=-route":                     "selects nothing",
		"--controllers=":                           "selects nothing",
		"--gce-budget=0":                           "1 or more",
		"--gce-budget=read=5":                      "unknown bucket",
		"--gce-budget=reads=1,200":                 "not 1,200",
		"--gce-refresh-interval=999ms":             "at least 1s",
		"--kube-api-qps=NaN":                       "--kube-api-qps",
		"--kube-api-burst=0":                       "--kube-api-burst",
		"--node-deletions-per-minute=0":            "--node-deletions-per-minute",
		"--lb-health-check-port=0":                 "1 to 65535",
		"--lb-health-check-port=65536":             "1 to 65535",
		"--lb-health-check-path=healthz":           "must start with /",
		"--lb-health-check-path=/a?b":              "query",
		"--cloud-provider-gce-lb-src-cidrs=":       "at least one",
		"--cloud-provider-gce-lb-src-cidrs=::/0":   "not an IPv4 range",
		"--cloud-provider-gce-lb-src-cidrs=10.0.0": "not an IPv4 range",
		"--secure-port=70000":                      "--secure-port",
		"--leader-elect-resource-lock=configmaps":  "must be leases",
		"--leader-elect-lease-duration=10s":        "longer than --leader-elect-renew-deadline",
		"--leader-elect-retry-period=9s":           "1.2 times --leader-elect-retry-period",
		"--leader-elect-retry-period=0":            "above 0",
	} {
		if _, err := parse(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arg, err, want)
		}
	}
}

func TestCommandAnswersWithoutStarting(t *testing.T) {
	for args, want := range map[string]string{
		"--version":            "reconciler version " + version(),
		"--leader-elect false": "--flag=false",
	} {
		var out bytes.Buffer
		cmd := NewCommand()
		cmd.SetOut(&out)
		cmd.SetErr(&out)
		cmd.SetArgs(strings.Fields(args))
		if err := cmd.Execute(); !strings.Contains(out.String(), want) {
			t.Errorf("%s printed %q (%v), want %q", args, out.String(), err, want)
		}
	}
}

func TestAttachLimitComesFromTheFlagAndThenTheEnvironment(t *testing.T) {
	t.Setenv("KUBE_MAX_PD_VOLS", "39")
	if got := mustParse(t).maxAttachedVolumes; got != 39 {
		t.Errorf("the environment gave %d", got)
	}
	t.Setenv("KUBE_MAX_PD_VOLS", "many")
	if got := mustParse(t, "--max-attached-volumes=AUTO").maxAttachedVolumes; got != attachlimit.Auto {
		t.Errorf("the flag gave %d", got)
	}
	for _, args := range [][]string{nil, {"--max-attached-volumes=0"}} {
		if _, err := parse(args...); err == nil || !strings.Contains(err.Error(), "neither auto nor a number") {
			t.Errorf("%v: got %v", args, err)
		}
	}
}

func TestTuningFlagsAreAcceptedAndNamedAsUnneeded(t *testing.T) {
	o := mustParse(t, "--concurrent_service_syncs=10", "--node-monitor-period=5s", "--feature-gates=A=true", "--port=0", "--enable-l4-deny-firewall=false")
	if want := []string{"--concurrent-service-syncs", "--feature-gates", "--node-monitor-period"}; !slices.Equal(o.ignoredFlags, want) {
		t.Errorf("got %v, want %v", o.ignoredFlags, want)
	}
}

func TestFlagsThatAskForWhatWeLackStopStartUp(t *testing.T) {
	for args, want := range map[string]string{
		"--enable-leader-migration": "--enable-leader-migration is not supported: this build cannot take",
		"--port=10253":              "plain HTTP",
		"--feature-gates=A=false,CloudControllerManagerWebhook=true": "CloudControllerManagerWebhook",
		"--allocate-node-cidrs --cidr-allocator-type=IPAMFromCloud":  "IPAMFromCloud is not supported",
		"--allocate-node-cidrs":                "needs --cluster-cidr",
		"--configure-cloud-routes=true":        "needs --cluster-cidr",
		"--cluster-cidr=10.0.0.0/8,11.0.0.0/8": "one of each IP family",
		"--allocate-node-cidrs --cluster-cidr=10.0.0.0/8,fd00::/48 --node-cidr-mask-size=24": "cannot go with two families",
		"--allocate-node-cidrs --cluster-cidr=10.0.0.0/16 --node-cidr-mask-size=8":           "--node-cidr-mask-size",
	} {
		if _, err := parse(strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestAllocatorThatIsLeftOutNeedsNoRange(t *testing.T) {
	o := mustParse(t, "--allocate-node-cidrs", "--configure-cloud-routes", "--controllers=*,-nodeipam,-route")
	if o.podNetwork.allocate || o.podNetwork.routes {
		t.Errorf("got %+v", o.podNetwork)
	}
}

func TestHarmlessFlagsOfCloudProviderGCPDoNotStopStartUp(t *testing.T) {
	o := mustParse(t, "--node-sync-period=0s", "--concurrent-node-lifecycle-syncs=4", "--webhook-secure-port=0",
		"--webhook-bind-address=127.0.0.1", "--kube-api-qps=-1", "--kube-api-burst=0")
	if len(o.ignoredFlags) != 4 {
		t.Errorf("flags reported as unneeded: %v, want four", o.ignoredFlags)
	}
}
