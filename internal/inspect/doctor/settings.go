package doctor

import (
	"context"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/internal/settings/crosscheck"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

// checkSettings runs the checks that a leader makes before its first write.
func (e *checker) checkSettings(ctx context.Context) {
	c := e.check("settings")
	cluster := controllers.Cluster{
		Project: e.project, NetworkProject: e.networkProject, Region: e.conf.Region(),
		Network: e.conf.Network, Subnetwork: e.conf.Subnetwork,
	}
	objects := crosscheck.Objects{Nodes: slices.Clone(e.cluster.nodes), Services: e.cluster.services, ClusterID: e.cluster.id}
	contradictions, err := crosscheck.Once(ctx, e.client, cluster, e.Settings.With(e.conf), objects)
	for _, found := range contradictions {
		message := found.Claim + ", but " + found.Evidence + "."
		if e.IgnoreContradictions {
			c.add(Warning, message, "Make sure that the move is deliberate: with --ignore-contradictions, the writes go ahead.")
		} else {
			c.add(Problem, message, "Correct the setting or, if the move is deliberate, add --ignore-contradictions. "+
				"Until then, the writes that depend on it are held back.")
		}
	}
	if c.passed(err, "Check GCE's status, or raise --timeout.") && len(contradictions) == 0 {
		c.ok("The Nodes, their VMs and the live resources contradict no setting.")
	}
}
