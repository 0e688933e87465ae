package nodes

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
)

// measureJoining reads the informer at scrape time, so the gauges hold even while nobody leads.
func (c *Controller) measureJoining() {
	factory := promauto.With(c.env.Metrics)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "gce_reconciler_uninitialized_nodes",
		Help: "Nodes that still have the uninitialized taint, less those of other clouds or opted out. Standbys count them too.",
	}, func() float64 {
		count, _ := c.joining()
		return float64(count)
	})
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "gce_reconciler_oldest_uninitialized_node_age_seconds",
		Help: "Age of the oldest uninitialised Node, or 0 if there is none.",
	}, func() float64 {
		_, oldest := c.joining()
		return oldest.Seconds()
	})
}

func (c *Controller) measureMissing() {
	promauto.With(c.env.Metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "gce_reconciler_nodes_missing_vm",
		Help: "Ready Nodes that have been warned that the VM in their providerID does not exist.",
	}, func() float64 { return float64(c.memory.countMissing()) })
}

func (c *Controller) joining() (count int, oldest time.Duration) {
	nodes, _ := c.nodes.List(labels.Everything())
	for _, node := range nodes {
		if nodevm.Uninitialized(node) && nodevm.Managed(node) {
			count, oldest = count+1, max(oldest, time.Since(node.CreationTimestamp.Time))
		}
	}
	return count, oldest
}
