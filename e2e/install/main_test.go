// Package install tests a release as its users get it: the packaged chart and the image, under real kubelets.
// run.sh makes the cluster. The tests share it, so they run one after another.
package install

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

const (
	release      = "gce-reconciler"
	networkTaint = "node.cilium.io/agent-not-ready"
)

var (
	cluster *harness.Cluster
	// dir holds what run.sh has made.
	dir   = os.Getenv("E2E_DIR")
	chart = filepath.Join(dir, "chart.tgz")

	keep = flag.Bool("keep", false, "Run no test, but keep the cluster and an emulator up until interrupted.")
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if dir == "" {
		return fmt.Errorf("these tests need a cluster of their own: run %q or %q", "make e2e-kubelet", "make e2e-kind")
	}
	if cluster, err = harness.ConnectCluster(context.Background(), filepath.Join(dir, "kubeconfig")); err != nil {
		return err
	}
	if *keep {
		return keepCluster()
	}
	m.Run()
	return cluster.Stop()
}

// scenario is a cluster of uninitialised Nodes, whose steps end the test if they fail.
type scenario struct {
	*harness.PodEnv
	t   *testing.T
	ctx context.Context
}

func newScenario(t *testing.T) *scenario {
	// The test's own context ends before its cleanup.
	s := &scenario{t: t, ctx: context.WithoutCancel(t.Context())}
	var err error
	s.PodEnv, err = cluster.NewPodEnv(s.ctx)
	s.must(err)
	t.Cleanup(func() {
		if t.Failed() {
			s.describe()
		}
		s.uninstall()
		s.must(s.Stop(s.ctx))
	})
	for _, vm := range s.VMs {
		s.must(s.Tainted(vm.Name, networkTaint, true)(s.ctx))
	}
	return s
}

func (s *scenario) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scenario) eventually(checks ...harness.Check) {
	s.t.Helper()
	s.must(harness.Eventually(s.ctx, checks...))
}

func (s *scenario) helm(args ...string) {
	s.t.Helper()
	_, err := s.Helm(s.ctx, args...)
	s.must(err)
}

// emulatorValues are all that the chart needs here beyond its defaults.
func emulatorValues(env *harness.PodEnv) string {
	return fmt.Sprintf("cloudConfig.api-endpoint=http://%s/compute/v1/,extraEnv[0].name=GCE_METADATA_HOST,extraEnv[0].value=%[1]s",
		env.EmulatorHost())
}

// install installs a chart, and waits until its replicas are ready and have initialised the Nodes.
func (s *scenario) install(chart string, values ...string) {
	s.t.Helper()
	s.helm("install", release, chart, "--wait", "--timeout=3m", "--set="+strings.Join(append(values, emulatorValues(s.PodEnv)), ","))
	s.eventually(s.replicasReady(len(s.VMs)), s.NodesMatch(s.VMs))
}

func (s *scenario) uninstall() {
	s.t.Helper()
	s.helm("uninstall", release, "--wait", "--ignore-not-found")
	s.eventually(s.replicasReady(0))
}

// serve creates load balancers, and waits until they reach every Node.
func (s *scenario) serve(balancers ...*harness.LoadBalancer) {
	s.t.Helper()
	s.must(harness.Each(s.ctx, balancers, s.CreateService))
	s.eventually(s.LoadBalancersServe(balancers, s.VMs))
}

// describe logs what somebody would ask kubectl for after a failure.
func (s *scenario) describe() {
	events, err := s.Kube.CoreV1().Events(metav1.NamespaceAll).List(s.ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
	s.must(err)
	for _, event := range events.Items {
		s.t.Logf("%s: %s", event.InvolvedObject.Name, event.Message)
	}
	for _, pod := range s.replicas() {
		log, err := s.pods().GetLogs(pod.Name, &corev1.PodLogOptions{TailLines: new(int64(40))}).DoRaw(s.ctx)
		s.t.Logf("==> %s on %s (%v) <==\n%v\n%s", pod.Name, pod.Spec.NodeName, err, &pod.Status, log)
	}
}
