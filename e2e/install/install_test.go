package install

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

// This test comes first, so it meets the Nodes just as their kubelets registered them.
// The Pods have only what the kubelet gives them: a token, a CA and the address of the kubernetes Service.
func TestInstallOnUninitialisedNodesAndUninstall(t *testing.T) {
	s := newScenario(t)
	s.install(chart)
	balancers := harness.NewLoadBalancers(1, 1)
	s.serve(balancers...)
	for _, vm := range s.VMs {
		s.must(s.Tainted(vm.Name, networkTaint, true)(s.ctx))
	}
	for _, pod := range s.replicas() {
		s.must(s.replicaIs(pod.Name, true, 0)(s.ctx))
		log, err := s.pods().GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(s.ctx)
		s.must(err)
		if len(log) == 0 || strings.Contains(string(log), "forbidden") {
			t.Errorf("want a log in which RBAC refuses nothing, but %s has:\n%s", pod.Name, log)
		}
	}

	t.Log("uninstalling leaves the load balancers serving")
	s.eventually(s.Quiet())
	s.must(s.ResetCalls(s.ctx))
	s.uninstall()
	const kinds = "deployments,configmaps,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,poddisruptionbudgets"
	left, err := s.Kubectl(s.ctx, "", "get", kinds, "--all-namespaces", "--selector="+chartObjects.LabelSelector, "--output=name")
	if err != nil || left != "" {
		t.Errorf("these objects are left: %s%v", left, err)
	}
	s.must(s.LoadBalancersServe(balancers, s.VMs)(s.ctx))
	s.expectNoGCEWrites()

	t.Log("a new installation takes them over, and can remove them")
	s.install(chart, "apiServer.host="+s.apiServerIP())
	s.must(harness.Each(s.ctx, balancers, s.DeleteService))
	s.eventually(s.NothingLeft())
}

func TestUpgradeFromTheLastReleaseAndRollBack(t *testing.T) {
	s := newScenario(t)
	// That release's chart does not tolerate a network plugin's taint by itself.
	s.install(filepath.Join(dir, "last-release", harness.Chart),
		"image.repository=localhost/last-release,image.tag=e2e",
		"extraTolerations[0].key="+networkTaint+",extraTolerations[0].operator=Exists",
		guardValues)
	balancers := harness.NewLoadBalancers(1, 1)
	s.serve(balancers...)
	s.eventually(s.guardAdmits("disk-1"), s.Quiet())
	s.must(s.ResetCalls(s.ctx))

	// --reuse-values is the harder way, as it leaves out the defaults of values that the old chart lacked.
	s.helm("upgrade", release, chart, "--wait", "--reuse-values", "--set=image.repository=localhost/gce-reconciler,image.tag=")
	s.eventually(s.replicasReady(len(s.VMs)), s.replicasRun("localhost/gce-reconciler:"))
	for _, lb := range balancers {
		s.eventually(s.ServiceReady(lb, "Serving", lb.IP))
	}
	s.eventually(s.NodesMatch(s.VMs), s.LoadBalancersServe(balancers, s.VMs), s.guardAdmits("disk-2"), s.guardRefusesMore(), s.Quiet())
	s.expectNoGCEWrites()

	s.helm("rollback", release, "1", "--wait")
	s.eventually(s.replicasReady(len(s.VMs)), s.replicasRun("localhost/last-release:"), s.guardRefusesMore())
	s.must(harness.Each(s.ctx, balancers, s.DeleteService))
	s.eventually(s.NothingLeft())
}

func (s *scenario) replicasRun(image string) harness.Check {
	return func(context.Context) error {
		for _, pod := range s.replicas() {
			if got := pod.Spec.Containers[0].Image; !strings.HasPrefix(got, image) {
				return fmt.Errorf("the Pod %s runs %s, want %s", pod.Name, got, image)
			}
		}
		return nil
	}
}

func (s *scenario) expectNoGCEWrites() {
	s.t.Helper()
	calls, err := s.GCE.Counts(s.ctx)
	if err != nil || calls.Writes > 0 {
		s.t.Errorf("want no write among %v: %v", harness.CallsByMethod(calls), err)
	}
}

func (s *scenario) apiServerIP() string {
	s.t.Helper()
	endpoints, err := s.Kube.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).Get(s.ctx, "kubernetes", metav1.GetOptions{})
	s.must(err)
	return endpoints.Endpoints[0].Addresses[0]
}
