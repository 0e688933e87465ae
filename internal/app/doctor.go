package app

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/gce-reconciler/gce-reconciler/internal/inspect/doctor"
)

func newDoctorCommand() *cobra.Command {
	t := &tool{timeout: time.Minute, inspect: (*process).doctor}
	return t.command(&cobra.Command{
		Use:   "doctor",
		Short: "Check the configuration, rights, quotas and Services, and change nothing",
		Long: `Check the configuration, credentials, rights, quotas and Services. It only reads.

Each finding comes with its fix.
It exits with 0 if all is well, 2 for warnings alone, and 1 for a problem.`,
		Example: `  reconciler doctor --from deployment/gce-reconciler
  reconciler doctor --cloud-config gce.conf --configure-cloud-routes=false`,
	})
}

func (p *process) doctor(ctx context.Context) (result, exitStatus, error) {
	switch report := doctor.Examine(ctx, p.doctorOptions()); {
	case report.Count(doctor.Problem) > 0:
		return report, exitFailed, nil
	case report.Count(doctor.Warning) > 0:
		return report, exitFindings, nil
	default:
		return report, 0, nil
	}
}

func (p *process) doctorOptions() doctor.Options {
	o := p.options
	return doctor.Options{
		CloudConfig:    o.cloudConfig,
		Config:         p.conf,
		GCE:            p.gceOptions(),
		Connect:        o.connect,
		Rights:         o.rights(),
		LoadBalancers:  o.controllers.has(serviceController),
		Volumes:        o.controllers.has(volumeController),
		NodeGroups:     o.controllers.has(nodeGroupController),
		AttachLimits:   o.controllers.has(attachLimitController),
		Routes:         o.podNetwork.makesRoutes(),
		RoutesLackCIDR: o.podNetwork.routes && !o.podNetwork.makesRoutes(),
		AttachLimit:    o.maxAttachedVolumes,
		TagFallback:    o.tagFallback,
		Refresh:        o.refreshInterval,
		Subscription:   o.subscription,

		BackendServices: o.buildsBackendServices(),
		Labels:          len(o.labels) > 0,

		Settings:             o.crosscheckOptions(o.controllers.enabled()),
		IgnoreContradictions: o.ignoreContradictions,
	}
}

func (o *options) connect() (doctor.Kube, error) {
	clients, err := newKubeClients(o)
	if err != nil {
		return doctor.Kube{}, err
	}
	return doctor.Kube{Interface: clients.controllers, Dynamic: clients.dynamic, Host: clients.config.Host}, nil
}
