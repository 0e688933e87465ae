package loadbalancers

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/gcloud"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// denialTime is how long we take a shared VPC's word that we may not write firewall rules.
const denialTime = time.Hour

type denial struct{ until atomic.Int64 }

func (d *denial) left() time.Duration { return time.Until(time.Unix(0, d.until.Load())) }

func onFirewall(s step) bool { return s.ref().Kind == gce.KindFirewall }

// noteDenial reports whether a failed step is one for the shared VPC's administrator.
func (j *job) noteDenial(s step, err error) bool {
	denied := onFirewall(s) && j.site.sharedVPC() && gce.LacksPermission(err)
	if denied {
		j.denial.until.Store(time.Now().Add(denialTime).UnixNano())
	}
	return denied
}

// setAsideManual returns the steps that we may take ourselves.
func (j *job) setAsideManual(steps []step) []step {
	left := j.denial.left()
	if left <= 0 && !j.blind {
		return steps
	}
	j.manual = slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return !onFirewall(s) })
	if len(j.manual) > 0 && left > 0 {
		j.queue.WakeAfter(j.item, left)
	}
	return slices.DeleteFunc(steps, onFirewall)
}

// assumeFirewall stands in for a rule that we cannot see, so that its deletion is asked for.
func (j *job) assumeFirewall(have parts, ref gce.Ref) {
	if j.blind {
		have.add(&gce.Firewall{Key: ref.Key})
	}
}

// manualChange asks for all the steps in one message.
func manualChange(steps []step) []problem {
	var commands []string
	for _, s := range steps {
		next, _ := s.next.(*gce.Firewall)
		switch {
		case s.old == nil:
			commands = append(commands, gcloud.CreateFirewall(next))
		case s.next == nil:
			commands = append(commands, gcloud.DeleteFirewall(s.ref().Key))
		case s.replace:
			commands = append(commands, gcloud.DeleteFirewall(next.Key), gcloud.CreateFirewall(next))
		default:
			commands = append(commands, gcloud.UpdateFirewall(next))
		}
	}
	if len(commands) == 0 {
		return nil
	}
	return []problem{{reasonManualChange, "Firewall change required by the shared VPC's administrator: `" + strings.Join(commands, "; ") + "`"}}
}
