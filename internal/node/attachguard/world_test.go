package attachguard

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	admissionv1 "k8s.io/api/admission/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
)

const (
	admitted = "admitted"
	refused  = "refused"
	failed   = "failed"
)

var (
	attachments = storagev1.SchemeGroupVersion.WithResource("volumeattachments")
	leases      = coordinationv1.SchemeGroupVersion.WithResource("leases")
)

// world is an API server with one Node, and two replicas that hear of its
// attachments only when a test lets them catch up.
type world struct {
	t    *testing.T
	node *corev1.Node
	a, b *replica

	mu      sync.Mutex
	store   clienttesting.ObjectTracker
	version int
	history []func(clienttesting.ObjectTracker) error
}

type replica struct {
	*Guard
	w     *world
	live  *fake.Clientset
	view  clienttesting.ObjectTracker
	heard int
	// before runs ahead of each live request, given as in "get leases". An error is the reply.
	before func(request string) error
}

func inWorld(t *testing.T, limit attachlimit.Setting, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node", UID: uuid.NewUUID()}}}
		w.store = fake.NewSimpleClientset(w.node).Tracker()
		w.a, w.b = w.newReplica(limit), w.newReplica(limit)
		test(w)
	})
}

func (w *world) newReplica(limit attachlimit.Setting) *replica {
	view := fake.NewSimpleClientset(w.node)
	factory := informers.NewSharedInformerFactory(view, 0)
	r := &replica{w: w, live: &fake.Clientset{}, view: view.Tracker(), before: func(string) error { return nil }}
	r.live.AddReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if err := r.before(action.GetVerb() + " " + action.GetResource().Resource); err != nil {
			return true, nil, err
		}
		return w.serve(action)
	})
	var err error
	r.Guard, err = New(Options{Kube: r.live, Informers: factory, Limit: limit.InForce, Log: zap.NewNop(), Metrics: prometheus.NewRegistry()})
	w.must(err)
	factory.Start(w.t.Context().Done())
	w.t.Cleanup(factory.Shutdown)
	synctest.Wait()
	return r
}

// serve adds compare-and-swap to client-go's fake.
func (w *world) serve(action clienttesting.Action) (bool, runtime.Object, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if write, ok := action.(clienttesting.UpdateAction); ok {
		lease := write.GetObject().(*coordinationv1.Lease)
		if action.GetVerb() == "update" && lease.ResourceVersion != w.lease(lease.Name).ResourceVersion {
			return true, nil, apierrors.NewConflict(leases.GroupResource(), lease.Name, errors.New("modified"))
		}
		w.version++
		lease.ResourceVersion = strconv.Itoa(w.version)
	}
	return clienttesting.ObjectReaction(w.store)(action)
}

func (w *world) lease(node string) *coordinationv1.Lease {
	lease, err := w.store.Get(leases, Namespace, node)
	w.must(err)
	return lease.(*coordinationv1.Lease)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) change(apply func(clienttesting.ObjectTracker) error) {
	w.t.Helper()
	w.must(apply(w.store))
	w.history = append(w.history, apply)
}

func (w *world) create(attachment *storagev1.VolumeAttachment) {
	w.change(func(store clienttesting.ObjectTracker) error { return store.Create(attachments, attachment, "") })
}

func (w *world) delete(name string) {
	w.change(func(store clienttesting.ObjectTracker) error { return store.Delete(attachments, "", name) })
}

func (r *replica) catchUp() {
	for ; r.heard < len(r.w.history); r.heard++ {
		r.w.must(r.w.history[r.heard](r.view))
		synctest.Wait()
	}
}

func newAttachment(name string) *storagev1.VolumeAttachment {
	return &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: uuid.NewUUID()},
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: attachlimit.Driver, NodeName: "node"},
	}
}

func reviewOf(attachment *storagev1.VolumeAttachment, dryRun bool) []byte {
	body, _ := json.Marshal(admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		Operation: admissionv1.Create,
		Kind:      metav1.GroupVersionKind{Kind: "VolumeAttachment"},
		Object:    runtime.RawExtension{Object: attachment},
		DryRun:    &dryRun,
	}})
	return body
}

func (g *Guard) post(body []byte) (result string) {
	reply := httptest.NewRecorder()
	g.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, Path, bytes.NewReader(body)))
	var review admissionv1.AdmissionReview
	if reply.Code != http.StatusOK || json.Unmarshal(reply.Body.Bytes(), &review) != nil {
		return failed
	} else if review.Response.Allowed {
		return admitted
	}
	return refused
}

// expect asks for a new attachment of this name, and returns it uncreated.
func (r *replica) expect(name, want string) *storagev1.VolumeAttachment {
	r.w.t.Helper()
	attachment := newAttachment(name)
	r.expectOf(reviewOf(attachment, false), want)
	return attachment
}

func (r *replica) expectOf(body []byte, want string) {
	r.w.t.Helper()
	if got := r.post(body); got != want {
		r.w.t.Fatalf("the request was %s, want %s: %.400s", got, want, body)
	}
}

// once runs do ahead of the replica's next such request.
func (r *replica) once(request string, do func() error) {
	r.before = func(got string) error {
		if got != request {
			return nil
		}
		r.before = func(string) error { return nil }
		return do()
	}
}
