package doctor

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/memkube"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rbac"
	"github.com/gce-reconciler/gce-reconciler/internal/settings/crosscheck"
)

const zoneA = "us-central1-a"

// world is a healthy cluster of three Nodes, until a test spoils it.
type world struct {
	Options
	t      *testing.T
	gce    *emulator.Emulator
	server *httptest.Server
	kube   *fake.Clientset
	conf   string
	denied []string
}

func newWorld(t *testing.T) *world {
	return newWorldIn(t, emulator.Config{})
}

func newWorldIn(t *testing.T, config emulator.Config) *world {
	config.Zones = []string{zoneA, "us-central1-b", "us-central1-c", "us-central1-f", "europe-west1-b"}
	w := &world{t: t, gce: emulator.New(config), kube: fake.NewClientset()}
	w.server = httptest.NewServer(w.gce)
	t.Cleanup(w.server.Close)
	t.Cleanup(w.gce.Close)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	t.Setenv("GCE_METADATA_HOST", w.server.Listener.Addr().String())
	w.kube.PrependReactor("create", "*", w.review)
	w.Options = Options{
		Connect: func() (Kube, error) { return Kube{w.kube, memkube.NewDynamicClient(), "https://127.0.0.1"}, nil },
		Rights:  []rbac.Rule{rbac.Allow("", "nodes", "list watch delete"), rbac.Allow("coordination.k8s.io", "leases", "get").In("kube-system", "lock")},
		Refresh: time.Minute, LoadBalancers: true, Routes: true, Volumes: true, NodeGroups: true,
		Settings: crosscheck.Options{LoadBalancers: true, Routes: true},
	}
	for i := range 3 {
		w.addNode(emulator.VM{Name: fmt.Sprint("pool-", i), Zone: zoneA, Tags: []string{"pool"}})
	}
	return w
}

// review answers the only creations that a check may ask for.
func (w *world) review(action clienttesting.Action) (bool, runtime.Object, error) {
	switch review := action.(clienttesting.CreateAction).GetObject().(type) {
	case *authenticationv1.SelfSubjectReview:
		review.Status.UserInfo.Username = "auditor"
		return true, review, nil
	case *authorizationv1.SelfSubjectAccessReview:
		review.Status.Allowed = !slices.Contains(w.denied, review.Spec.ResourceAttributes.Verb)
		return true, review, nil
	default:
		w.t.Errorf("unexpected write: %v", action)
		return false, nil, nil
	}
}

func (w *world) addNode(vm emulator.VM) {
	w.must(w.gce.AddVMs(vm))
	w.register(vm.Name, "gce://"+w.gce.Config().Project+"/"+vm.Zone+"/"+vm.Name)
}

func (w *world) register(name, providerID string) {
	w.must(w.kube.Tracker().Add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: providerID}}))
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func writeConf(t *testing.T, lines string) string {
	path := filepath.Join(t.TempDir(), "gce.conf")
	if err := os.WriteFile(path, []byte("[global]\n"+lines), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (w *world) examine() (report *Report, text string) {
	w.CloudConfig = writeConf(w.t, "api-endpoint = "+w.server.URL+"/compute/v1/\n"+w.conf)
	report = Examine(w.t.Context(), w.Options)
	var out strings.Builder
	w.must(report.WriteText(&out))
	if writes := w.gce.Counts().Writes; writes > 0 || strings.Contains(out.String(), emulator.Token) {
		w.t.Errorf("%d writes to GCE, or a token in:\n%s", writes, &out)
	}
	return report, out.String()
}
