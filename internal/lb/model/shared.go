package model

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// inUseAttempts is how often we try to delete a shared part that none of our
// Services uses, before we conclude that somebody else does, such as ingress-gce.
const inUseAttempts = 5

// SharedStatus is what Services know of a set of shared parts.
type SharedStatus struct {
	// Generation goes up when a Service that is leaving waits for that, and no part is left that only it used.
	Generation int
	Problem    Problem
	Manual     []Step
	// Drift describes the outside edits that are left as they are. DriftKnown means that they have been looked for.
	Drift      []string
	DriftKnown bool
	// FirewallPending means that the shared health check's probes may not be let in yet.
	FirewallPending bool
}

func (s SharedStatus) err() error {
	if s.Problem == (Problem{}) {
		return nil
	}
	return s.Problem
}

// SharedInput is what PlanShared needs.
type SharedInput struct {
	State
	Set    SharedSet
	Status SharedStatus
	// ClusterIDErr is why the cluster ID could not be stored when that was last asked for.
	ClusterIDErr error
	// Users holds the target pools and backend services that used each part when ListUsers was asked for. It is nil until then.
	Users map[gce.Ref][]gce.Ref
}

// SharedResult is what PlanShared decides.
type SharedResult struct {
	Actions
	Status SharedStatus
	// StoreClusterID asks for the ConfigMap to be made, with FormerID if there is one.
	StoreClusterID bool
	// ListUsers asks for SharedInput.Users.
	ListUsers bool
}

// sharedPlanner is one pass over one set of shared parts.
type sharedPlanner struct {
	*planner
	set    SharedSet
	result SharedResult
	// holders may have parts that use the set, and users are those of them that want such a load balancer.
	holders, users []*Peer
	backends       backends
	want           parts
}

// PlanShared makes one set of shared parts for their first user, and deletes them after their last.
func PlanShared(in SharedInput) SharedResult {
	p := &sharedPlanner{planner: newPlanner(in.State), set: in.Set, result: SharedResult{Status: in.Status}}
	status, awaited := &p.result.Status, false
	for _, peer := range in.Peers {
		awaited = awaited || peer.Memory.generations[in.Set] > status.Generation
		if !peer.Holds(in.Set.UsedBy) {
			continue
		}
		p.holders = append(p.holders, peer)
		// A paused Service keeps what it has, whatever it asks for.
		service := peer.withFinalizers()
		if (p.Serves(service) && in.Set.UsedBy(p.wantedKind(service, peer.Memory))) || (names.Paused(service) && !peer.leaves(in.Set)) {
			p.users = append(p.users, peer)
		}
	}
	for _, outcome := range in.Outcomes {
		p.learn(outcome)
	}
	if in.Edited {
		p.startAfresh()
	}
	// A shared part that changes while one of its Services does is most likely changing for that Service.
	for _, cause := range []Cause{CauseDeletion, CauseEdit} {
		if slices.ContainsFunc(p.holders, func(holder *Peer) bool { return holder.Memory.cause == cause }) {
			p.Memory.cause = cause
		}
	}
	var err error
	if len(p.holders) > 0 || awaited || len(in.Running) > 0 {
		err = p.converge(in, awaited)
	}
	if errors.Is(err, errNoHosts) {
		// Each Service finds that out for itself, and none needs to wait for it in order to go.
		err = nil
	} else if errors.Is(err, gce.ErrInUse) {
		err = waitingFor("a shared part to be no longer in use")
	}
	p.noteProblem(err)
	// Services report their own waits.
	if status.Problem = p.Memory.problem; status.Problem.Reason == ReasonWaiting {
		status.Problem = Problem{}
	}
	if err == nil {
		p.converged()
		status.Manual, status.FirewallPending = p.Manual, false
	}
	// We go on trying for as long as there is a user, so no other Service need stay for a failure.
	if awaited && (err == nil || (len(p.users) > 0 && p.Memory.problem != Problem{})) {
		status.Generation++
	}
	p.result.Actions = p.Actions
	return p.result
}

func (p *sharedPlanner) converge(in SharedInput, awaited bool) error {
	if len(p.running) > 0 {
		return waitingForSteps(p.running)
	}
	if err := p.checkPlace(); err != nil {
		return err
	}
	if !p.HasID && p.set != SharedByBackendServices {
		// A lost ID is restored for as long as a Service may have shared parts.
		p.result.StoreClusterID = len(p.users) > 0 || p.FormerID != ""
		if p.result.StoreClusterID {
			return cmp.Or(in.ClusterIDErr, waitingFor("the cluster ID"))
		}
		return nil
	}
	if err := p.observe(); err != nil {
		return err
	}
	p.desire()
	if err := p.keepUsed(in.Users); err != nil {
		return err
	}
	p.noteSharedApplied()
	p.result.Status.Drift = p.missingForPaused()
	if p.ReportDrift {
		p.result.Status.Drift, p.result.Status.DriftKnown = append(p.result.Status.Drift, p.keepOutsideEdits()...), true
	}
	build, err := p.permitted(p.buildSteps(p.want))
	if err != nil {
		return err
	}
	p.result.Status.FirewallPending = slices.ContainsFunc(build, Step.onFirewall)
	if ready := p.buildable(build, func(ref gce.Ref) bool { return p.backends.has(ref) || p.taken.has(ref) }); len(ready) > 0 {
		return p.start(ready...)
	}
	if len(build) > 0 {
		return p.waitForHosts("the instance groups")
	}
	surplus, err := p.permitted(p.deleteSteps(p.want))
	if ready := p.deletable(surplus); len(ready) > 0 {
		return p.start(ready...)
	}
	if err == nil && awaited && len(p.users) == 0 {
		return p.awaitUnseenWrite(time.Time{})
	}
	return err
}

func (p *sharedPlanner) observe() error {
	refs := p.set.refs(&p.Cluster)
	// Nodes may have left a zone while no leader was running, so after the last user we look for our group in every zone.
	if len(p.users) == 0 && p.set == SharedByInstanceGroups && !p.SkipGroups {
		zones, err := p.zones()
		if err != nil {
			return err
		}
		refs = append(refs, mapEach(zones, p.groupRef)...)
	}
	err := p.readOurs(refs, func(resource gce.Resource) bool {
		if p.set == SharedByBackendServices {
			return p.ClusterUID.Describes(resource.Describe())
		}
		return p.ID.Describes(resource.Describe()) || names.DescribesService(resource.Describe(), resource.Ref().Name)
	})
	switch {
	case len(p.users) == 0:
		for _, firewall := range p.set.checkFirewallRefs(&p.Cluster) {
			p.assumeFirewall(firewall.Name)
		}
	case p.set == SharedByInstanceGroups:
		p.backends = p.readInstanceGroups()
	}
	return err
}

func (p *sharedPlanner) checkRefs() []gce.Ref { return p.set.checkRefs(&p.Cluster) }

// desire makes nothing for the Services that we refuse, or that are paused. What they use is kept by keepUsed.
func (p *sharedPlanner) desire() {
	p.want = parts{}
	var specs []spec
	for _, user := range p.users {
		service := user.withFinalizers()
		s, err := p.parseSpec(service, p.wantedKind(service, user.Memory), serving{})
		if err != nil || names.Paused(service) || checkSetOf(s.flavour.kind()) != p.set {
			continue
		}
		specs = append(specs, s)
		if s.localPort != 0 {
			continue
		}
		p.want.add(p.newCheck(s.flavour, s.flavour.sharedCheckRef(&p.Cluster), "", p.CheckPort, p.CheckPath))
		for _, family := range s.families {
			if name := s.flavour.sharedCheckFirewall(&p.Cluster, family); !p.want.has(p.firewallRef(name)) {
				p.want.add(p.newCheckFirewall(name, p.CheckPort))
			}
		}
	}
	switch p.set {
	case SharedByTargetPools:
		targetPools{}.completeShared(p)
	case SharedByInstanceGroups:
		instanceGroups{}.addShared(p, specs)
	case SharedByBackendServices:
		backendServices{}.completeShared(p)
	}
}

// keepUsed adds to the wanted parts those that something refers to, or is about to.
func (p *sharedPlanner) keepUsed(listed map[gce.Ref][]gce.Ref) error {
	if slices.ContainsFunc(p.checkRefs(), p.want.has) {
		p.keep(p.have, p.set.checkFirewallRefs(&p.Cluster)...)
	}
	surplus := p.deleteSteps(p.want)
	if len(surplus) == 0 {
		return nil
	}
	referrers, err := p.listedUsers(surplus, listed)
	if err != nil {
		return err
	}
	var used []gce.Ref
	for _, holder := range p.holders {
		referrers = append(referrers, p.referrerRefs(p.Ownership().PartsOf(holder.Service))...)
		for _, s := range holder.Running {
			// A step that fails goes back to what the old version used.
			used = slices.Concat(used, gce.References(cmp.Or(s.Next, s.Old)), gce.References(cmp.Or(s.Old, s.Next)))
		}
		for _, rule := range holder.Memory.record.Rules {
			used = append(used, p.regional(rule.TargetKind, rule.Target))
		}
	}
	// The holders come in no order, and the first that is unread ends up in a condition.
	slices.SortFunc(referrers, func(a, b gce.Ref) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), a.Compare(b.Key)) })
	found, err := p.read(referrers...)
	if err != nil {
		return err
	}
	for _, referrer := range found {
		used = append(used, gce.References(referrer)...)
	}
	existing := p.backends.following(p.have)
	p.keep(existing, used...)
	// Where one of our own parts is the user, GCE's earlier refusals say nothing about strangers.
	p.forgetFailures(func(f failure) bool { return f.step.Action == Delete && p.want.has(f.step.Ref()) })
	for _, s := range surplus {
		if f, _ := p.failureOf(s); f.count >= inUseAttempts && errors.Is(f.err, gce.ErrInUse) {
			p.keep(existing, s.Ref())
		}
	}
	return nil
}

// listedUsers returns what used the surplus parts when that was listed. A part that is surplus with no edit to
// explain it was most likely left by the last leader, for the sake of a load balancer that has outlived its Service.
func (p *sharedPlanner) listedUsers(surplus []Step, listed map[gce.Ref][]gce.Ref) (users []gce.Ref, err error) {
	if listed == nil && p.Memory.cause == "" && len(p.users) > 0 {
		p.result.ListUsers = true
		return nil, unread("the users of the shared parts", nil)
	}
	for _, s := range surplus {
		users = append(users, listed[s.Ref()]...)
	}
	return users, nil
}

// keep adds parts to the wanted ones, with all that they need.
func (p *sharedPlanner) keep(existing parts, refs ...gce.Ref) {
	for _, ref := range refs {
		if !existing.has(ref) || p.want.has(ref) {
			continue
		}
		p.want.add(existing[ref])
		p.keep(existing, gce.References(existing[ref])...)
		if slices.Contains(p.checkRefs(), ref) {
			p.keep(existing, p.set.checkFirewallRefs(&p.Cluster)...)
		}
	}
}
