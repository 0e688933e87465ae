package model

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// State is the input that both kinds of pass take.
type State struct {
	Cluster
	Observed Observed
	// Peers holds every Service that has or wants one of our load balancers.
	Peers  map[types.UID]*Peer
	Memory Memory
	// Running are the steps that have begun and not ended. While there are any, a pass reads and starts nothing.
	Running []Step
	// Outcomes are those of the steps that have ended since the last pass.
	Outcomes []Outcome
	// Edited means that a user has changed a Service since the last pass, so failed steps are tried again at once.
	Edited bool
	Now    time.Time
}

// Actions are the output that both kinds of pass give.
type Actions struct {
	// Steps are independent of each other, and are to run now.
	Steps []Step
	// Urgent means that traffic is dropped until the Steps have ended.
	Urgent bool
	// Manual are the steps that we lack the right to take, on a Shared VPC.
	Manual []Step
	// Reads are what the pass looked up. If Observed lacked any, the caller adds them and plans again.
	Reads  Reads
	Memory Memory
	// Converged means that nothing is left to do.
	Converged bool
	// Blocked is the wait or the problem that the pass ended on, if any.
	Blocked error
	// RequeueAt, if set, is when a further step may be due. ReportAt is when a wait will have to be reported.
	RequeueAt, ReportAt time.Time
}

// Input is what Plan needs.
type Input struct {
	State
	Service *corev1.Service
	// Gone means that the Service has been deleted, and that this is its last version.
	Gone   bool
	Shared map[SharedSet]SharedStatus
	// HostProblems come from the controller that writes members and target tags.
	HostProblems []hosts.Problem
	// FilledGroups are the Service's endpoint groups to which that controller has nothing to add.
	FilledGroups []gce.Key
	// IngressGCELease names a Lease that shows ingress-gce to be running, if there is one.
	IngressGCELease string
}

// Result is what Plan decides.
type Result struct {
	Actions
	// Service has the finalizers, annotations and status that are to be stored.
	Service *corev1.Service
	// Events are raised in any case, and ConditionEvents once the Service's new condition has been stored.
	Events, ConditionEvents []Event
	// Outage is why the published IP carries no traffic, if that is known to be so.
	Outage string
	// WaitsForPeers means that the pass should be repeated when another Service has made progress.
	WaitsForPeers bool
	// Unconcerned means that the Service neither wants nor has anything of ours.
	Unconcerned bool
}

// Plan returns what a Service's load balancer needs next.
func Plan(in Input) Result {
	p := newServicePlanner(in)
	switch {
	case p.Serves(p.service):
		p.setStatus(EventSyncFailed, p.serve())
	case len(in.Running) > 0 || p.needsCleanUp():
		p.setStatus(EventDeleteFailed, p.dismantle())
	default:
		p.result.Unconcerned = true
	}
	p.Urgent = p.Memory.holdsQuota || p.Memory.lacksRule
	p.result.Actions = p.Actions
	return p.result
}

// planner is one pass over one set of parts.
type planner struct {
	Cluster
	Actions
	observed Observed
	peers    map[types.UID]*Peer
	running  []Step
	now      time.Time
	// since is the earliest read that counts in this pass.
	since time.Time

	// have holds our parts. taken holds the resources that have one of our names, but somebody else's description.
	have, taken parts
	// firewallsUnreadable means that a Shared VPC does not let us read its firewall rules.
	firewallsUnreadable bool
	// unseenWrite is the latest write to one of the parts that may still take effect without our seeing it.
	unseenWrite UnseenWrite
	// stillFailing holds the remembered failures of the steps that this pass still wants.
	stillFailing map[stepID]failure
}

func newPlanner(in State) *planner {
	p := &planner{
		Cluster: in.Cluster, observed: in.Observed, peers: in.Peers, running: in.Running, now: in.Now,
		since: in.Memory.since, stillFailing: map[stepID]failure{},
	}
	p.Memory = in.Memory
	p.Memory.failures, p.Memory.applied = maps.Clone(in.Memory.failures), maps.Clone(in.Memory.applied)
	if p.Memory.editedAt.IsZero() {
		p.Memory.editedAt = in.Now
	}
	return p
}

func (p *planner) requeueAt(at time.Time) {
	if p.RequeueAt.IsZero() || at.Before(p.RequeueAt) {
		p.RequeueAt = at
	}
}

// servicePlanner is one pass over a Service's own parts.
type servicePlanner struct {
	*planner
	in     Input
	result Result
	// service is in.Service with the finalizers that it should have, even if somebody has removed them.
	service *corev1.Service
	name    names.Parts
	// record is Memory's, and is stored on the Service at the end of the pass.
	record *record

	// sawParts means that this pass has read all of the Service's parts. held is what it holds back, if anything.
	sawParts bool
	held     Problem

	// unreadZones says why each such zone's endpoint groups are not among the parts. groupsErr is set unless all are.
	unreadZones map[string]error
	groupsErr   error

	// live are the rules that exist, the trial rule aside. recorded are those from before a replacement.
	// current are both: whatever they use must stay as it is.
	live, recorded, current []*gce.ForwardingRule
	trial                   *gce.ForwardingRule

	// The rest is what the Service asks for. goal holds its rules, and want its other parts.
	spec      spec
	backends  backends
	frontends []frontend
	goal      []*gce.ForwardingRule
	want      parts
	// formerIPv6 is an IP whose frontend has been set aside, but which belongs in the status because it has served.
	formerIPv6 string
	// revoked deletes firewall rules that cannot wait for the end of a change. optional are the steps that run last.
	revoked, optional []Step
	// inherited holds the entries of notes.Inherited that still apply.
	inherited []string
}

// wanted returns the goal's rules with the other wanted parts.
func (p *servicePlanner) wanted() parts {
	wanted := partsOf(p.goal)
	maps.Copy(wanted, p.want)
	return wanted
}

func newServicePlanner(in Input) *servicePlanner {
	p := &servicePlanner{planner: newPlanner(in.State), in: in, name: in.Ownership().PartsOf(in.Service)}
	p.record, p.result.Service = &p.Memory.record, in.Service.DeepCopy()
	switch {
	case !in.Gone:
		p.Memory.addHeldKinds(in.Service, in.Options)
	case p.name.HasBackend() && !p.Memory.observed && p.Serves(in.Service):
		// It has gone, without its finalizers, before we could see what the last leader made for it.
		p.Memory.addKinds(p.wantedKind(in.Service, p.Memory).Is)
	}
	if in.Gone && !slices.ContainsFunc(p.Memory.kinds, names.Kind.OfIngressGCE) {
		p.name.Backend = names.Backend{} // A new Service of the same name may have parts with those names by now.
	}
	p.service = Peer{Service: in.Service, Gone: in.Gone, Memory: p.Memory}.withFinalizers()
	for _, outcome := range in.Outcomes {
		if !p.learnFromRefusal(outcome) {
			p.learn(outcome)
		}
	}
	if in.Edited {
		p.startAfresh()
	}
	// On an older read, a write for the Service's edit could undo an outside edit that no refresh has seen yet.
	if p.ReportDrift && in.Edited {
		p.since, p.Memory.since = p.now, p.now
	}
	return p
}
