package app

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
)

const fullConfig = "project-id = p\nlocal-zone = us-east1-b\nnetwork-name = n\n"

type testReplica struct {
	get  func(path string) (int, string)
	logs *observer.ObservedLogs
	stop func() error
	// googleCalls counts metadata and Compute requests, which all hang.
	googleCalls atomic.Int32
}

// newProcess returns a process whose metadata server and Compute endpoint count requests, and answer none.
func newProcess(t *testing.T, kube *fake.Clientset, config string, googleCalls *atomic.Int32) *process {
	t.Helper()
	google := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		googleCalls.Add(1)
		<-request.Context().Done()
	}))
	t.Cleanup(google.Close)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	t.Setenv("GCE_METADATA_HOST", google.Listener.Addr().String())
	path := filepath.Join(t.TempDir(), "gce.conf")
	if err := os.WriteFile(path, fmt.Appendf(nil, "[global]\napi-endpoint = %s/compute/v1\n%s", google.URL, config), 0o600); err != nil {
		t.Fatal(err)
	}
	conf, err := gceconf.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return &process{
		options: mustParse(t, "--leader-elect-retry-period=50ms", "--authorization-always-allow-paths=/metrics"),
		conf:    conf, log: zap.NewNop(), metrics: newRegistry(),
		kube: kubeClients{config: &rest.Config{}, controllers: kube, events: kube.CoreV1(), leases: kube.CoordinationV1()},
	}
}

func startReplica(t *testing.T, kube *fake.Clientset, config string) *testReplica {
	t.Helper()
	r := &testReplica{}
	p := newProcess(t, kube, config, &r.googleCalls)
	// This account has none of the extra controllers' rights.
	kube.PrependReactor("create", "selfsubjectaccessreviews", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, &authorizationv1.SelfSubjectAccessReview{}, nil
	})
	core, logs := observer.New(zap.InfoLevel)
	p.log = zap.New(core)
	ctx, cancel := context.WithCancel(t.Context())
	exit := make(chan error, 1)
	r.get, r.logs, r.stop = listen(t, p.options), logs, func() error { cancel(); return <-exit }
	go func() { exit <- p.run(ctx) }()
	return r
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func TestHealthzAnswersWhileTheMetadataServerHangs(t *testing.T) {
	r := startReplica(t, fake.NewSimpleClientset(), "")
	eventually(t, "a metadata request", func() bool { return r.googleCalls.Load() > 0 })
	health, _ := r.get("/healthz")
	ready, _ := r.get("/readyz")
	if health != http.StatusOK || ready != http.StatusInternalServerError {
		t.Errorf("/healthz %d, /readyz %d", health, ready)
	}
	if r.logs.FilterMessageSnippet("no routes are made").Len() != 1 {
		t.Error("no warning about routes")
	}
	if err := r.stop(); err != nil {
		t.Error(err)
	}
}

func TestStandbyIsReadyAndIdleUntilItLeads(t *testing.T) {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "cloud-controller-manager"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("other"), LeaseDurationSeconds: new(int32(3600))},
	}
	kube := fake.NewSimpleClientset(lease, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "vm"},
		Spec: corev1.NodeSpec{ProviderID: "gce://p/us-east1-b/vm", Taints: []corev1.Taint{
			{Key: "node.cloudprovider.kubernetes.io/uninitialized", Value: "true", Effect: corev1.TaintEffectNoSchedule},
		}},
	})
	r := startReplica(t, kube, fullConfig)
	eventually(t, "a few lost campaigns", func() bool {
		polls := 0
		for _, action := range kube.Actions() {
			if action.Matches("get", "leases") {
				polls++
			}
		}
		return polls > 3
	})
	if ready, _ := r.get("/readyz"); ready != http.StatusOK || r.googleCalls.Load() > 0 {
		t.Errorf("standby: /readyz %d, %d calls to Google", ready, r.googleCalls.Load())
	}

	off := r.logs.FilterMessageSnippet("lack of RBAC rules").FilterField(zap.String("controller", volumeController)).All()
	if want := `{apiGroups: [""], resources: [persistentvolumes], verbs: [list, watch, patch]}`; len(off) != 1 || !strings.Contains(fmt.Sprint(off[0].ContextMap()), want) {
		t.Errorf("the volume controller's missing rule was logged as %v", off)
	}

	leases := kube.CoordinationV1().Leases(lease.Namespace)
	if err := leases.Delete(t.Context(), lease.Name, metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the leader to call Google", func() bool { return r.googleCalls.Load() > 0 })
	_, metrics := r.get("/metrics")
	for _, want := range []string{`leader_election_master_status{name="cloud-controller-manager"} 1`, "workqueue_adds_total{"} {
		if !strings.Contains(metrics, want) {
			t.Errorf("/metrics lacks %s", want)
		}
	}
	if err := r.stop(); err != nil {
		t.Error(err)
	}
	if got, err := leases.Get(t.Context(), lease.Name, metav1.GetOptions{}); err != nil || *got.Spec.HolderIdentity != "" {
		t.Errorf("Lease after stopping: %v, %v", got, err)
	}
}
