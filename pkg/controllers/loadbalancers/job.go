package loadbalancers

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

var errNoHosts = problem{reasonNoHosts, "there are no Nodes to send traffic to"}

// job is one sync of one item.
type job struct {
	*Controller
	item   item
	view   *gcecache.View
	memory *memory
	site   site
	// taken holds the resources that have one of our names, but somebody else's description.
	taken parts
	// blind means that a shared VPC does not let us read its firewall rules.
	blind bool
	// manual holds the steps that somebody else must take.
	manual []step
}

// read returns those of the named resources that exist, once all are known.
func (j *job) read(refs []gce.Ref) (parts, error) {
	found := parts{}
	var waiting, failure error
	for _, ref := range refs {
		if ref.Kind == gce.KindFirewall && j.opts.SkipFirewalls {
			continue
		}
		switch answer := j.view.Resource(ref, j.memory.since); {
		case answer.State == gcecache.Present && unfinished(answer.Value):
			return nil, j.awaitInsert(ref)
		case answer.State == gcecache.Present:
			found.add(answer.Value)
		case answer.State == gcecache.Absent:
		case !errors.Is(answer.Err, gce.ErrForbidden):
			waiting = runner.ErrWaiting
		case ref.Kind == gce.KindFirewall && j.site.sharedVPC():
			j.blind = true
		default:
			failure = answer.Err
		}
	}
	if failure != nil {
		return nil, failure
	}
	return found, waiting
}

// readOurs is read, less the resources that turn out to be somebody else's.
func (j *job) readOurs(refs []gce.Ref, ours func(gce.Resource) bool) (parts, error) {
	found, err := j.read(refs)
	j.taken = maps.Clone(found)
	maps.DeleteFunc(found, func(_ gce.Ref, resource gce.Resource) bool { return !ours(resource) })
	maps.DeleteFunc(j.taken, func(ref gce.Ref, _ gce.Resource) bool { return found.has(ref) })
	return found, err
}

// plan returns the steps that are ours to take, or why they cannot be taken.
func (j *job) plan(want, have parts, exists func(gce.Ref) bool) ([]step, error) {
	steps := compare(want, have, exists)
	if j.opts.SkipFirewalls {
		steps = slices.DeleteFunc(steps, onFirewall)
	}
	for _, s := range steps {
		if j.taken.has(s.ref()) {
			return nil, problem{reasonNameTaken, fmt.Sprintf(
				"%s is not ours, going by its description %.200q; delete it, or restore the description", s.ref(), j.taken[s.ref()].Describe())}
		}
		if firewall, ok := s.next.(*gce.Firewall); ok && len(firewall.TargetTags) == 0 {
			return nil, j.untagged()
		}
	}
	if err := j.checkSteps(steps); err != nil {
		return nil, err
	}
	return j.withoutContested(j.setAsideManual(steps))
}

func (j *job) untagged() error {
	hosts := j.site.hosts.Hosts
	if len(hosts) == 0 {
		return errNoHosts
	}
	return problem{reasonNoTags, fmt.Sprintf("no Node's VM (%s, for one) has a network tag that is a prefix of its name, so a firewall rule "+
		"would have no target; set node-tags in gce.conf, add such a tag to the VMs, or start with --node-tag-fallback", hosts[0].VM.Name)}
}

// lookAgain has everything read afresh, unless that was done since the last write.
func (j *job) lookAgain() error {
	if j.memory.looked {
		return nil
	}
	j.memory.since, j.memory.looked = time.Now(), true
	return j.goOn()
}

// goOn ends a sync that is to be followed by another.
func (j *job) goOn() error {
	j.queue.Wake(j.item)
	return runner.ErrWaiting
}

// wait ends a sync that depends on other work, and starts the clock on its patience.
func (j *job) wait() error {
	if j.memory.waitingSince.IsZero() {
		j.memory.waitingSince = time.Now()
	}
	if left := patience - time.Since(j.memory.waitingSince); left > 0 {
		j.queue.WakeAfter(j.item, left)
	}
	return runner.ErrWaiting
}
