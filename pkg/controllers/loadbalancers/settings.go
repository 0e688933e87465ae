package loadbalancers

import (
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// checkPlace holds back a whole sync. With these settings wrong, every part would
// seem to be missing: we would build a second load balancer, or let a live one leak.
func (j *job) checkPlace() error {
	names := []settings.Name{settings.Project, settings.Region, settings.ClusterID}
	if !j.opts.SkipFirewalls {
		names = append(names, settings.NetworkProject)
	}
	return j.checkSettings(names)
}

// checkSteps holds back a change of which any step would write a setting that the cluster contradicts.
func (j *job) checkSteps(steps []step) error {
	var names []settings.Name
	for _, s := range steps {
		switch next := s.next.(type) {
		case *gce.Firewall:
			names = append(names, settings.Network, settings.Tags)
		case *gce.InstanceGroup:
			names = append(names, settings.Network)
		case *gce.ForwardingRule:
			if next.Internal && (s.old == nil || s.replace) {
				names = append(names, settings.Network)
			}
			if next.Internal && j.usesConfiguredSubnet() {
				names = append(names, settings.Subnet)
			}
		}
	}
	return j.checkSettings(names)
}

func (j *job) usesConfiguredSubnet() bool {
	service := j.services.Get(j.item.service)
	return service != nil && names.WantedSubnet(service) == ""
}

func (j *job) checkSettings(names []settings.Name) error {
	err := j.gate.Check(j.item, names...)
	if settings.IsContradiction(err) {
		return problem{settings.Reason, err.Error()}
	}
	return err
}
