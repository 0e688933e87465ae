package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/internal/app"
	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/memkube"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// cluster is a Kubernetes API in memory, whose Nodes are VMs of the project. Unlike
// a real one, it lets us choose the UIDs from which the reconciler makes its names.
type cluster struct {
	*scratch
	kube *fake.Clientset
	log  *zap.Logger
	logs *observer.ObservedLogs
}

func (s *scratch) newCluster() *cluster {
	core, logs := observer.New(zap.InfoLevel)
	c := &cluster{scratch: s, kube: memkube.NewStore().Client(), log: zap.New(core), logs: logs}
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: types.UID(s.prefix)}}
	_, err := c.kube.CoreV1().Namespaces().Create(s.ctx, system, metav1.CreateOptions{})
	must(err)
	id := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ingress-uid"}, Data: map[string]string{"uid": s.prefix}}
	_, err = c.kube.CoreV1().ConfigMaps(system.Name).Create(s.ctx, id, metav1.CreateOptions{})
	must(err)
	return c
}

func (c *cluster) addNode(role, stack string) {
	name := base(c.vmWith(role, stack))
	_, err := c.kube.CoreV1().Nodes().Create(c.ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelTopologyZone: c.zone}},
		Spec:       corev1.NodeSpec{ProviderID: fmt.Sprintf("gce://%s/%s/%s", c.id, c.zone, name)},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}, metav1.CreateOptions{})
	must(err)
}

// current returns nil once the Service has gone.
func (c *cluster) current(service *corev1.Service) *corev1.Service {
	now, err := c.kube.CoreV1().Services(service.Namespace).Get(c.ctx, service.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(err)
	return now
}

// await adds the reconciler's last complaint to a failure.
func (c *cluster) await(what string, reached func() bool) {
	err := attempt(func() { c.scratch.await(what, reached) })
	complaints := c.logs.Filter(func(line observer.LoggedEntry) bool { return line.Level >= zap.WarnLevel }).All()
	if err != nil && len(complaints) > 0 {
		last := complaints[len(complaints)-1]
		err = fmt.Errorf("%w; the reconciler last said: %s %v", err, last.Message, last.ContextMap())
	}
	must(err)
}

// startReconciler runs the load-balancer controllers as a new leader would. stop returns when they have ended.
func (c *cluster) startReconciler() (stop func()) {
	metrics := prometheus.NewRegistry()
	client, err := gce.New(c.ctx, gce.Options{HTTPClient: c.client, Endpoint: c.BasePath, Log: c.log, Metrics: metrics})
	must(err)
	env := controllers.Env{
		Kube: c.kube, Informers: informers.NewSharedInformerFactory(c.kube, 0), Events: &record.FakeRecorder{}, Log: c.log, Metrics: metrics,
		Cluster: controllers.Cluster{Project: c.id, NetworkProject: c.id, Region: c.region, Network: base(c.network), Subnetwork: base(c.subnet)},
		Cache: gcecache.New(client, gcecache.Options{
			Project: c.id, NetworkProject: c.id, Region: c.region, InstancePrefix: c.prefix, Log: c.log, Metrics: metrics,
		}),
	}
	args := []string{"--controllers=service", "--lb-backend-services", "--configure-cloud-routes=false"}
	lead, err := app.Wire(args, &gceconf.Config{NodeTags: []string{c.prefix}}, env)
	must(err)

	ctx, cancel := context.WithCancel(c.ctx)
	env.Informers.Start(ctx.Done())
	var leading sync.WaitGroup
	leading.Go(func() {
		if err := lead(ctx); err != nil {
			c.log.Error("Exiting", zap.Error(err))
		}
	})
	return func() {
		cancel()
		leading.Wait()
		env.Informers.Shutdown()
	}
}
