package doctor

import (
	"fmt"
	"math"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/loadbalancers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func TestTheEstimateIsCloseToWhatTheControllersUse(t *testing.T) {
	for _, services := range []int{0, 1, 60} {
		testbed.Run(t, emulator.Config{}, func(b *testbed.Bed) {
			b.AddSettledNodes(b.AddVMs("large", gce.PageSize+1, zoneA)...)
			b.AddSettledNodes(b.AddVMs("small", 4)...)
			for i := range services {
				addService(b, fmt.Sprint("service-", i), i == 1)
			}
			used, estimate := measureReads(b), estimateReads(b)
			b.T.Logf("%d Services: estimated %.0f reads a minute, measured %.1f", services, estimate, used)
			if math.Abs(estimate-used) > used/10 {
				b.T.Error("the estimate is over a tenth off")
			}
		})
	}
}

func addService(b *testbed.Bed, name string, internal bool) {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Protocol: corev1.ProtocolTCP, Port: 80}}},
	}
	if internal {
		service.Annotations = map[string]string{"networking.gke.io/load-balancer-type": "Internal"}
	}
	_, err := b.Kube.CoreV1().Services("default").Create(b.T.Context(), service, metav1.CreateOptions{})
	b.Must(err)
}

func measureReads(b *testbed.Bed) float64 {
	b.Start(func(env controllers.Env) []testbed.Controller {
		hosts := lbhosts.New(env, lbhosts.Options{})
		return []testbed.Controller{
			nodes.New(env, nodes.Options{Initialize: true, Lifecycle: true}), hosts, loadbalancers.New(env, hosts.Hosts(), loadbalancers.Options{}),
		}
	})
	b.Pass(3 * time.Minute)
	b.ResetCounts()
	b.Pass(10 * time.Minute)
	return float64(b.GCE.Counts().Reads) / 10
}

func estimateReads(b *testbed.Bed) float64 {
	e := virtualChecker(b)
	var err error
	e.cluster, err = e.readCluster(b.T.Context(), Kube{Interface: b.Kube})
	b.Must(err)
	b.Must(e.reachCompute(b.T.Context()))
	e.inspect(b.T.Context())
	return float64(e.perMinute(gce.BucketReads) + e.perMinute(gce.BucketGlobalReads))
}
