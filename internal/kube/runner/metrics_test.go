package runner_test

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"k8s.io/client-go/util/workqueue"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
)

func TestQueueReportsUnderTheStandardNames(t *testing.T) {
	registry := prometheus.NewRegistry()
	queue := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[string]{Name: "nodes", MetricsProvider: runner.NewMetrics(registry)})
	defer queue.ShutDown()
	queue.Add("a")
	queue.Add("b")
	queue.Get()

	err := testutil.GatherAndCompare(registry, strings.NewReader(`
# HELP workqueue_adds_total Keys added to the queue.
# TYPE workqueue_adds_total counter
workqueue_adds_total{name="nodes"} 2
# HELP workqueue_depth Keys waiting in the queue.
# TYPE workqueue_depth gauge
workqueue_depth{name="nodes"} 1
`), "workqueue_adds_total", "workqueue_depth")
	if err != nil {
		t.Error(err)
	}
}
