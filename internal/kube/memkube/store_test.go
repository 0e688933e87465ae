package memkube_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/memkube"
)

func newClient() typedcorev1.CoreV1Interface {
	store, client := memkube.NewStore(), &fake.Clientset{}
	client.AddReactor("*", "*", store.Serve)
	client.AddWatchReactor("*", store.ServeWatch)
	return client.CoreV1()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func node(name string) *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }

func TestAPatchForAPredecessorIsRefused(t *testing.T) {
	store, nodes := memkube.NewStore(), corev1.SchemeGroupVersion.WithResource("nodes")
	if err := store.Create(nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "new"}}, ""); err != nil {
		t.Fatal(err)
	}
	if store.Patch(nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "old"}}, "") == nil {
		t.Error("the patch changed the Node's UID")
	}
}

func TestAListHasTheVersionOfTheLastWriteOfAnyKind(t *testing.T) {
	client, ctx := newClient(), t.Context()
	must(client.Nodes().Create(ctx, node("a"), metav1.CreateOptions{}))
	last := must(client.Pods("default").Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p"}}, metav1.CreateOptions{}))
	if got := must(client.Nodes().List(ctx, metav1.ListOptions{})).ResourceVersion; got != last.ResourceVersion {
		t.Errorf("the list has version %s, want %s", got, last.ResourceVersion)
	}
}

func TestAWatchBringsEveryChangeSinceItsList(t *testing.T) {
	nodes, ctx := newClient().Nodes(), t.Context()
	a := must(nodes.Create(ctx, node("a"), metav1.CreateOptions{}))
	list := must(nodes.List(ctx, metav1.ListOptions{}))
	must(nodes.Update(ctx, a, metav1.UpdateOptions{}))
	must(0, nodes.Delete(ctx, "a", metav1.DeleteOptions{}))
	watcher := must(nodes.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion}))
	must(nodes.Create(ctx, node("b"), metav1.CreateOptions{}))
	watcher.Stop()

	var got []string
	for event := range watcher.ResultChan() {
		changed := event.Object.(*corev1.Node)
		got = append(got, fmt.Sprint(event.Type, " ", changed.Name, " ", changed.ResourceVersion))
	}
	if want := []string{"MODIFIED a 3", "DELETED a 4", "ADDED b 5"}; !slices.Equal(got, want) {
		t.Errorf("the watch brought %q, want %q", got, want)
	}
}

func TestAWatchFromLongAgoHasExpired(t *testing.T) {
	nodes, ctx := newClient().Nodes(), t.Context()
	list := must(nodes.List(ctx, metav1.ListOptions{}))
	for i := range 2000 {
		must(nodes.Create(ctx, node(fmt.Sprint("n", i)), metav1.CreateOptions{}))
	}
	if _, err := nodes.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion}); !apierrors.IsResourceExpired(err) {
		t.Errorf("the watch got %v, want an expired resource version", err)
	}
}

func TestReplacingAServiceDropsItsFinalizersAndKeepsItsStatusWhileItIsALoadBalancer(t *testing.T) {
	services, ctx := newClient().Services("default"), t.Context()
	manifest := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer}}
	live := must(services.Create(ctx, manifest, metav1.CreateOptions{}))
	live.Finalizers, live.Status.LoadBalancer.Ingress = []string{"example.com/f"}, []corev1.LoadBalancerIngress{{IP: "192.0.2.1"}}
	must(services.UpdateStatus(ctx, live, metav1.UpdateOptions{}))

	got := must(services.Update(ctx, manifest, metav1.UpdateOptions{}))
	if len(got.Finalizers) != 0 || len(got.Status.LoadBalancer.Ingress) != 1 || got.UID != live.UID {
		t.Errorf("the Service is %v, want it with its UID and IP and no finalizer", got)
	}
	manifest.Spec.Type = corev1.ServiceTypeClusterIP
	if got := must(services.Update(ctx, manifest, metav1.UpdateOptions{})); len(got.Status.LoadBalancer.Ingress) != 0 {
		t.Errorf("a ClusterIP Service still publishes %v", got.Status.LoadBalancer.Ingress)
	}
	live.ResourceVersion = ""
	if _, err := services.UpdateStatus(ctx, live, metav1.UpdateOptions{}); !apierrors.IsInvalid(err) {
		t.Errorf("giving a ClusterIP Service an IP got %v, want it refused as invalid", err)
	}
}
