package model

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/gcloud"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// deniedRetry is how long we take a Shared VPC's word that we may not write a firewall rule.
const deniedRetry = time.Hour

// permitted returns the steps that are ours to take, or why none may be taken.
func (p *planner) permitted(steps []Step) ([]Step, error) {
	steps = filter(steps, func(s Step) bool { return !s.onFirewall() || !p.SkipFirewalls })
	// The ID is unconfirmed while some kind of part cannot be read. A pass may not need that kind, and yet write under a wrong ID.
	if len(steps) > 0 && p.Settings[settings.ClusterID].State == settings.Unconfirmed {
		return nil, waiting{on: "the right to read the load balancers that would confirm the cluster ID", reading: true}
	}
	for _, s := range steps {
		if err := cmp.Or(p.checkOwner(s), p.checkTags(s), p.checkSettings(settingsWritten(s)...)); err != nil {
			return nil, err
		}
	}
	return filter(steps, func(s Step) bool {
		// A contested firewall rule or health check holds up nothing else, since no other step needs it to be right.
		_, onCheck := s.Old.(*gce.HealthCheck)
		dispensable := s.onFirewall() || onCheck
		return !p.leaveToAdministrator(s) && (!dispensable || !p.contested(s))
	}), nil
}

func (p *planner) checkOwner(s Step) error {
	if theirs := p.taken[s.Ref()]; theirs != nil {
		return problemf(ReasonNameTaken, "%s is not ours, going by its description %.200q; delete it, or restore the description",
			s.Ref(), theirs.Describe())
	}
	return nil
}

// checkTags keeps us from writing a firewall rule without target tags, which would apply to every VM in the network.
func (p *planner) checkTags(s Step) error {
	switch firewall, writes := s.Next.(*gce.Firewall); {
	case !writes || len(firewall.TargetTags) > 0:
		return nil
	case len(p.Hosts.Hosts) == 0:
		return p.noHosts()
	default:
		return problemf(ReasonNoTags, "no Node's VM (%s, for one) has a network tag that is a prefix of its name, "+
			"so a firewall rule would have no target; set node-tags in gce.conf, add such a tag to the VMs, "+
			"or start with --node-tag-fallback", p.Hosts.Hosts[0].VM.Name)
	}
}

// checkPlace holds back a whole pass. With these settings wrong, every part would
// seem to be missing: we would build a second load balancer, or let a live one leak.
func (p *planner) checkPlace() error {
	if p.SkipFirewalls {
		return p.checkSettings(settings.Project, settings.Region, settings.ClusterID)
	}
	return p.checkSettings(settings.Project, settings.Region, settings.ClusterID, settings.NetworkProject)
}

func settingsWritten(s Step) []settings.Name {
	switch s.Next.(type) {
	case *gce.Firewall:
		return []settings.Name{settings.Network, settings.Tags}
	case *gce.InstanceGroup, *gce.EndpointGroup:
		return []settings.Name{settings.Network}
	default:
		return nil
	}
}

// checkRules is permitted for the rules that have yet to be inserted.
func (p *servicePlanner) checkRules() error {
	for _, rule := range p.missing(p.goal) {
		err := p.checkOwner(p.newStep(Create, nil, rule))
		if rule.Internal {
			err = cmp.Or(err, p.checkSettings(settings.Network))
		}
		if rule.Internal && p.spec.subnet == "" && len(names.WantedAddresses(p.service)) == 0 {
			err = cmp.Or(err, p.checkSettings(settings.Subnet))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) checkSettings(all ...settings.Name) (err error) {
	for _, name := range all {
		switch finding := p.Settings[name]; {
		case finding.State == settings.Contradicted:
			return Problem{settings.Reason, finding.Contradiction.Error()}
		case finding.State == settings.Unchecked && err == nil:
			err = waiting{on: fmt.Sprintf("the evidence for the setting %s", name), reading: true, readErr: finding.Err}
		}
	}
	return err
}

// contested reports whether a step must wait because another writer keeps undoing it.
func (p *planner) contested(s Step) bool {
	repair := s.Repair()
	p.Reads.Repairs = append(p.Reads.Repairs, repair)
	delay := p.observed.Repairs[repair]
	if delay > 0 {
		p.requeueAt(p.now.Add(delay))
	}
	return delay > 0
}

// leaveToAdministrator moves a step to Manual if a Shared VPC does not let us take it.
func (p *planner) leaveToAdministrator(s Step) bool {
	if !s.onFirewall() || !p.sharedVPC() {
		return false
	}
	f, _ := p.failureOf(s)
	switch retryAt := f.at.Add(deniedRetry); {
	case p.firewallsUnreadable:
	case !gce.LacksPermission(f.err):
		return false
	case p.now.Before(retryAt):
		p.requeueAt(retryAt)
	default:
		delete(p.Memory.failures, s.id())
		return false
	}
	p.Manual = append(p.Manual, s)
	return true
}

// assumeFirewall stands in for a rule that we cannot see, so that its deletion is asked for.
func (p *planner) assumeFirewall(name string) {
	if p.firewallsUnreadable {
		p.have.add(&gce.Firewall{Key: p.firewallRef(name).Key})
	}
}

// manualChange asks for all the steps in one message.
func manualChange(steps []Step) []Problem {
	var commands []string
	for _, s := range steps {
		if s.deletes() {
			commands = append(commands, gcloud.DeleteFirewall(s.Ref().Key))
		}
		if next, writes := s.Next.(*gce.Firewall); writes && s.Action == Update {
			commands = append(commands, gcloud.UpdateFirewall(next))
		} else if writes {
			commands = append(commands, gcloud.CreateFirewall(next))
		}
	}
	if len(commands) == 0 {
		return nil
	}
	return []Problem{problemf(ReasonManualChange,
		"Firewall change required by the shared VPC's administrator: `%s`", strings.Join(commands, "; "))}
}
