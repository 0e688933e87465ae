package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
	"github.com/gce-reconciler/gce-reconciler/internal/node/attachguard"
)

func TestChartToleratesEveryNoScheduleTaint(t *testing.T) {
	s := newScenario(t)
	release, err := s.RenderChart(s.ctx, "extraTolerations[0].key=dedicated", "extraTolerations[0].operator=Exists")
	s.must(err)
	for _, c := range []struct {
		key       string
		effect    corev1.TaintEffect
		tolerated bool
	}{
		{"node.cloudprovider.kubernetes.io/uninitialized", corev1.TaintEffectNoSchedule, true},
		{cilium.taint, corev1.TaintEffectNoSchedule, true},
		{"example.com/anything", corev1.TaintEffectNoSchedule, true},
		{corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute, true},
		{"CriticalAddonsOnly", corev1.TaintEffectNoExecute, true},
		{"dedicated", corev1.TaintEffectNoExecute, true},
		// A replica on a Node that has died must be evicted, so that another can take its place.
		{corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute, false},
	} {
		taint := &corev1.Taint{Key: c.key, Value: "true", Effect: c.effect}
		tolerates := func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Background(), taint, false) }
		if got := slices.ContainsFunc(release.Tolerations, tolerates); got != c.tolerated {
			t.Errorf("%s is tolerated: %t, want %t", taint.ToString(), got, c.tolerated)
		}
	}
}

func (s *scenario) template(args ...string) (string, error) {
	return s.Helm(s.ctx, append([]string{"template", "gce-reconciler", harness.Chart}, args...)...)
}

func TestChartRendersTheSameTwice(t *testing.T) {
	s := newScenario(t)
	for flag, want := range map[string]string{
		"--values=deploy/chart/ci/every-value.yaml": "alert: GCEReconcilerLoadBalancerDown",
		"--set=attachGuard.enabled=true,attachGuard.existingSecret=ours,attachGuard.caBundle=-----BEGIN CERTIFICATE-----": "secretName: ours",
		"--include-crds": "name: nodegroups.gce-reconciler.dev",
	} {
		first, err := s.template(flag)
		s.must(err)
		second, err := s.template(flag)
		s.must(err)
		if first != second || !strings.Contains(first, want) || strings.Contains(first, "tls.key:") {
			t.Errorf("with %s, want %q, no key and the same twice in:\n%s\nand:\n%s", flag, want, first, second)
		}
	}
}

func TestChartRefusesTheCloudConfigThatTheBinaryDoes(t *testing.T) {
	s := newScenario(t)
	for key, values := range map[string][]string{
		"project-id":                      {"Example.com:my-project", "my project"},
		"Network-Project-ID":              {"123456789012", "a/b"},
		"local-zone":                      {" US-central1-b ", "us-central1"},
		"network-name":                    {"https://www.googleapis.com/compute/v1/projects/p/global/networks/n", "networks/n"},
		"subnetwork-name":                 {"regions/us-central1/subnetworks/s", "s_1"},
		"node-tags":                       {"", "workers masters"},
		"external-instance-groups-prefix": {"pool-", "pool*"},
		"firewall-rules-management":       {"Disabled", "off"},
		"stack-type":                      {"IPV4_IPV6", "dual"},
		"api-endpoint":                    {"https://compute.googleapis.com/compute/v1", "https://compute.googleapis.com/"},
		"token-url":                       {"nil", "metadata"},
		"multizone":                       {"yes", "maybe"},
	} {
		for i, value := range values {
			_, binary := gceconf.Read(strings.NewReader(fmt.Sprintf("[global]\n%s = %q\n", key, value)))
			_, chart := s.template(fmt.Sprintf("--set-json=cloudConfig.%s=%q", key, value))
			if good := i == 0; (binary == nil) != good || (chart == nil) != good {
				t.Errorf("%s = %q: the binary says %v, and the chart says %v", key, value, binary, chart)
			}
		}
	}
}

func TestChartRefusesTheFlagsThatTheBinaryDoes(t *testing.T) {
	s := newScenario(t)
	const cut = "podNetwork.allocator=RangeAllocator,podNetwork.clusterCIDR="
	for _, c := range []struct {
		values, flags string
		good          bool
	}{
		{"podNetwork.routes=true", "--configure-cloud-routes", false},
		{"podNetwork.routes=true,extraArgs={--cluster-cidr=10.0.0.0/8}", "--configure-cloud-routes --cluster-cidr=10.0.0.0/8", true},
		{cut, "--allocate-node-cidrs", false},
		{"podNetwork.allocator=CloudAllocator", "--allocate-node-cidrs --cidr-allocator-type=CloudAllocator", true},
		{cut + "10.244.0.0", "--allocate-node-cidrs --cluster-cidr=10.244.0.0", false},
		{cut + "10.256.0.0/16", "--allocate-node-cidrs --cluster-cidr=10.256.0.0/16", false},
		{cut + "10.244.0.0/25", "--allocate-node-cidrs --cluster-cidr=10.244.0.0/25", false},
		{cut + `10.244.0.0/16\,FD00::/48`, "--allocate-node-cidrs --cluster-cidr=10.244.0.0/16,FD00::/48", true},
		{cut + `10.244.0.0/16\,10.245.0.0/16`, "--allocate-node-cidrs --cluster-cidr=10.244.0.0/16,10.245.0.0/16", false},
		{"maxAttachedVolumes=1000", "--max-attached-volumes=1000", true},
		{"maxAttachedVolumes=1001", "--max-attached-volumes=1001", false},
		{"lbDrift=ignore", "--lb-drift=ignore", false},
	} {
		// A command line that passes gets as far as the missing file.
		said, _, err := s.RunAsUser(s.ctx, "", strings.Fields("plan --cloud-config=missing "+c.flags)...)
		s.must(err)
		_, chart := s.template("--set=" + c.values)
		if strings.Contains(said, "reading --cloud-config") != c.good || (chart == nil) != c.good {
			t.Errorf("%s: the binary says %q, and the chart says %v", c.values, said, chart)
		}
	}
}

func TestTheGuardCanBeSwitchedOffAndRolledBack(t *testing.T) {
	// Helm takes over the objects that every other scenario depends on.
	own, err := harness.StartCluster(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := own.Stop(); err != nil {
			t.Error(err)
		}
	})
	s := newScenarioOn(t, own, harness.EnvOptions{})
	const upgrade = "upgrade --install gce-reconciler " + harness.Chart + " --take-ownership --force-conflicts --set=attachGuard.enabled="
	for _, step := range []struct {
		command string
		guarded bool
	}{
		{upgrade + "true", true},
		{upgrade + "false", false},
		{"rollback gce-reconciler 1", true},
		{"rollback gce-reconciler 2", false},
		{upgrade + "true,commonLabels.team=platform,podLabels.tier=system", true},
	} {
		_, err := s.Helm(s.ctx, strings.Fields(step.command)...)
		s.must(err)
		namespace, err := s.Kube.CoreV1().Namespaces().Get(s.ctx, attachguard.Namespace, metav1.GetOptions{})
		s.must(err)
		webhooks, err := s.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(s.ctx, metav1.ListOptions{})
		s.must(err)
		if guarded := len(webhooks.Items) == 1; guarded != step.guarded || namespace.DeletionTimestamp != nil {
			t.Fatalf("after %s, guarded is %t, and the ledgers' namespace is %s", step.command, guarded, namespace.Status.Phase)
		}
	}
}
