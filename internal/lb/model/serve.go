package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// serve plans for a Service that wants a load balancer.
func (p *servicePlanner) serve() error {
	p.Memory.released, p.Memory.deleted = false, false
	if len(p.Memory.kinds) > 0 {
		p.addFinalizers(p.Memory.kinds...)
	}
	if err := p.observe(); err != nil {
		p.restoreDespite(err)
		return err
	}
	if p.builtByIngressGCE() {
		p.Memory.released, p.result.Unconcerned = true, true
		return nil
	}
	p.Memory.lacksRule = p.lacksRule()
	p.Memory.planned = p.Memory.planned && p.inGap()

	build, err := p.decide()
	if w, waits := errors.AsType[waiting](err); waits && w.readErr == nil {
		return err
	}
	p.Memory.holdsQuota, p.Memory.outage = false, p.findOutage()
	switch {
	case err != nil:
		p.keepServing(err)
		return err
	case len(p.missing(p.goal)) > 0:
		err = p.insertRules(build)
	default:
		err = p.complete(build)
	}
	// A step that keeps failing must not keep the Nodes of a new zone out.
	if _, waits := errors.AsType[waiting](err); err != nil && !waits && len(p.Steps) == 0 && !p.inGap() {
		p.optional = filter(p.optional, Step.followsHosts)
		_ = p.startOptional()
	}
	if len(p.Steps) > 0 {
		p.Memory.everChanged = true
		p.announce(EventEnsuring, "Ensuring load balancer")
	}
	return err
}

// observe reads the Service's own parts.
func (p *servicePlanner) observe() error {
	if len(p.running) > 0 {
		return waitingForSteps(p.running)
	}
	if err := p.awaitNamesake(); err != nil {
		return err
	}
	// The parts are read even while the settings are being checked, so that neither waits for the other.
	placeErr, readErr := p.checkPlace(), p.readOurs(p.ownRefs(p.name), p.owns)
	if _, contradicted := errors.AsType[Problem](placeErr); contradicted {
		return placeErr
	}
	if err := cmp.Or(readErr, placeErr); err != nil {
		return err
	}
	p.Memory.unmarked = p.Memory.unmarked || p.lostItsMarks()
	if !p.builtByIngressGCE() {
		p.rememberKinds(func(part gce.Resource) bool { return part.Ref().Kind != gce.KindAddress })
	}
	if err := p.observeOptionalKinds(); err != nil {
		return err
	}
	p.Memory.observed, p.sawParts = true, true
	p.sortRules()
	return nil
}

// lostItsMarks reports whether the Service has parts that no finalizer accounts for.
func (p *servicePlanner) lostItsMarks() bool {
	stored := p.in.Service
	if slices.ContainsFunc(names.Kinds(), func(kind names.Kind) bool { return kind.Holds(stored) }) {
		return false
	}
	// Early load balancers of cloud-provider-gcp have the clean-up finalizer alone.
	return slices.ContainsFunc(every[gce.Resource](p.have), func(part gce.Resource) bool {
		return !slices.Contains(stored.Finalizers, names.CleanupFinalizer) || p.ClusterUID.Names(part.Ref().Name)
	})
}

// observeOptionalKinds reads regional health checks and endpoint groups only for the Services
// that can have them, so that the others go on working under a role which lacks those permissions.
func (p *servicePlanner) observeOptionalKinds() error {
	mayHave := func(test func(names.Kind) bool) bool {
		wanted := p.Serves(p.service) && test(p.wantedKind(p.service, p.Memory))
		return p.name.HasBackend() && (wanted || p.Memory.unmarked || slices.ContainsFunc(p.Memory.kinds, test))
	}
	if mayHave(names.Kind.OnEndpointGroups) {
		p.observeEndpointGroups()
	}
	if !mayHave(func(kind names.Kind) bool { return kind.OfIngressGCE() && kind.Scheme() == names.External }) {
		return nil
	}
	found, err := p.read(flavourOf(names.ExternalOnEndpoints).checkRef(&p.Cluster, p.name))
	p.sortByOwner(found, p.owns)
	return err
}

// sortRules tells the trial rule from the live ones, and adds those of the record.
func (p *servicePlanner) sortRules() {
	p.trial = part[*gce.ForwardingRule](p.have, p.regional(gce.KindForwardingRule, p.name.TrialRule()))
	p.live = filter(every[*gce.ForwardingRule](p.have), func(rule *gce.ForwardingRule) bool { return rule != p.trial })
	p.recorded = p.recordedRules()
	// The Service may have been edited again since, so the goal is taken from the record.
	if len(p.recorded) == 0 || sets.New(fingerprints(p.live)...).HasAll(p.record.Goal...) {
		p.record.endReplacement()
		p.recorded = nil
	}
	p.current = slices.Concat(p.recorded, p.live)
}

func (p *servicePlanner) lacksRule() bool { return p.unservedIP() != "" }

// unservedIP returns a published IP that lacks a forwarding rule, or "".
func (p *servicePlanner) unservedIP() string {
	for i, ip := range publishedIPs(p.service) {
		family := familyOf(ip)
		live, recorded := ofFamily(p.live, family), ofFamily(p.recorded, family)
		// With cloud-provider-gcp's kinds, a second IP can only be another writer's.
		ours := i == 0 || slices.ContainsFunc(p.Memory.kinds, names.Kind.OfIngressGCE)
		if ours && (len(live) == 0 || (p.inGap() && len(live) < len(recorded))) {
			return ip
		}
	}
	return ""
}

// restoreDespite puts back the rules of an interrupted replacement when some other part has long been unreadable.
func (p *servicePlanner) restoreDespite(err error) {
	if w, waits := errors.AsType[waiting](err); waits && w.readErr == nil {
		return
	}
	if len(p.record.Rules) == 0 || p.Memory.problem.Reason != ReasonGCEError ||
		p.checkSettings(settings.Project, settings.Region) != nil || p.readOurs(p.ruleRefs(p.name), p.owns) != nil {
		return
	}
	p.sortRules()
	p.Memory.lacksRule, p.Memory.planned, p.Memory.holdsQuota = p.lacksRule(), false, false
	if p.Memory.lacksRule {
		p.Memory.outage = ReasonNoRule
	}
	if p.inGap() {
		p.keepServing(err)
	}
}

// owns goes by the description of a resource that has one of the Service's names.
func (p *servicePlanner) owns(resource gce.Resource) bool { return owns(p.service, p.name, resource) }

func owns(service *corev1.Service, n names.Parts, resource gce.Resource) bool {
	text := resource.Describe()
	described := n.Describes(text, names.Key(service))
	switch r := resource.(type) {
	case *gce.Address:
		// An address that we did not reserve is never released.
		return described && text != ""
	case *gce.ForwardingRule:
		return described && (n.HasBackend() || !externalWithBackendService(r))
	case *gce.HealthCheck:
		return described || names.DescribesService(text, r.Name)
	default:
		return described
	}
}

func externalWithBackendService(rule *gce.ForwardingRule) bool {
	return !rule.Internal && rule.Target.Kind == gce.KindBackendService
}

// builtByIngressGCE spots a load balancer of that controller whose Service has lost its marks.
func (p *servicePlanner) builtByIngressGCE() bool {
	return !p.name.HasBackend() && !names.External.Holds(p.service) &&
		slices.ContainsFunc(every[*gce.ForwardingRule](p.taken), externalWithBackendService)
}

// rememberKinds notes the kinds of those parts that pass a test, since their finalizers may have been erased.
func (p *servicePlanner) rememberKinds(counts func(gce.Resource) bool) {
	found := mapEach(filter(every[gce.Resource](p.have), counts), p.kindOf)
	p.Memory.addKinds(func(kind names.Kind) bool { return slices.Contains(found, kind) })
	p.service = Peer{Service: p.in.Service, Gone: p.in.Gone, Memory: p.Memory}.withFinalizers()
}

// decide works out the goal, and returns the steps that the parts other than its rules need.
func (p *servicePlanner) decide() (build []Step, err error) {
	kind := p.wantedKind(p.service, p.Memory)
	p.noteConvertible(kind)
	p.spec, err = p.parseSpec(p.service, kind, p.serving(flavourOf(kind)))
	if err := cmp.Or(err, p.checkKind()); err != nil {
		return nil, err
	}
	// The finalizer of a new kind would have that kind's shared parts made.
	paused := names.Paused(p.service)
	if !paused {
		p.addFinalizers(append(slices.Clone(p.Memory.kinds), kind)...)
	}
	switch {
	case paused && len(p.have) == 0:
		return nil, p.pause("the creation of the load balancer")
	case paused && !slices.Contains(p.Memory.kinds, kind) && slices.Contains(p.Memory.kinds, kind.Scheme()):
		return nil, p.pause("the conversion to a backend service")
	case paused && !slices.Contains(p.Memory.kinds, kind):
		return nil, p.pause(fmt.Sprintf("the change to an %s load balancer, with another IP", kind.Scheme()))
	case !slices.Contains(p.Memory.kinds, kind):
		return nil, waitingFor("the finalizer %s to be stored", kind.Finalizer())
	case !p.HasID && !kind.OnEndpointGroups():
		return nil, p.awaitShared("the cluster ID")
	case len(p.have) == 0 && len(p.Hosts.Hosts) == 0:
		return nil, p.noHosts()
	}
	if err := p.desire(); err != nil {
		return nil, err
	}
	p.noteOwnApplied()
	if err := p.holdBack(); err != nil {
		return nil, err
	}
	if err := p.checkRules(); err != nil {
		return nil, err
	}
	build, err = p.permitted(append(p.buildSteps(p.want), p.revoked...))
	return p.setAsideOptional(build), err
}

func (p *servicePlanner) serving(f flavour) serving {
	now := serving{firewalls: map[corev1.IPFamily]*gce.Firewall{}}
	// A firewall rule of the former kind says what is let in until the new kind has one.
	for _, other := range append(flavoursOf(p.name), f) {
		for _, family := range p.name.Families() {
			name := other.firewallNames(p.name, family).traffic
			if firewall := part[*gce.Firewall](p.have, p.firewallRef(name)); firewall != nil && names.FamilyOf(name) == family {
				now.firewalls[family] = firewall
			}
		}
	}
	now.rule = cmp.Or(slices.Concat(ofFamily(p.current, corev1.IPv4Protocol), p.current)...)
	return now
}

// keepServing does what can be done for a Service whose goal is not known, or is held back: its old
// rules are put back, and its backends follow the Nodes, as lbhosts does for members.
func (p *servicePlanner) keepServing(why error) {
	if p.inGap() {
		toOld := p.restoration()
		p.Memory.planned = false
		failed := p.lastingFailure(toOld.all())
		p.Memory.holdsQuota = failed == nil || errors.Is(failed, gce.ErrQuota)
		_ = p.start(toOld.next()...) // The condition says that a rule is missing, and why the goal is not known.
		return
	}
	if _, refused := errors.AsType[Problem](why); (refused || errors.Is(why, errHeld)) && p.trial != nil {
		_ = p.start(p.newStep(Delete, p.trial, nil)) // It only takes up quota now.
	}
	// GCE may have refused the goal for this same reason, of which we now see the end without trying.
	if problemOf(why).Reason == ReasonIPUnavailable {
		p.record.endReplacement()
	}
	p.followHosts()
}

// buildableNow also holds back the switch to another health check until its probes are let in.
func (p *servicePlanner) buildableNow(steps []Step) []Step {
	probesBlocked := slices.ContainsFunc(steps, Step.onFirewall) || p.sharedFirewallPending()
	return filter(p.buildable(steps, func(ref gce.Ref) bool { return p.backends.has(ref) || p.sharedExists(ref) }),
		func(s Step) bool { return !probesBlocked || !s.changes("healthCheck") })
}

func (p *servicePlanner) sharedFirewallPending() bool {
	return p.spec.localPort == 0 && p.shared().FirewallPending
}

func (p *servicePlanner) sharedExists(ref gce.Ref) bool {
	return slices.Contains(checkSetOf(p.spec.flavour.kind()).refs(&p.Cluster), ref) && p.lookUp(ref, anyAge).Value != nil
}

func (p *servicePlanner) build(steps []Step) error {
	if ready := p.buildableNow(steps); len(ready) > 0 {
		return p.start(ready...)
	}
	if p.backends.kind == gce.KindEndpointGroup && len(p.backends.unread) > 0 {
		_ = p.waitForHosts("") // After that wait, the backend service starts without those zones.
		return p.unreadZones[p.backends.unread[0].Zone]
	}
	return p.awaitShared("the health check and instance groups that load balancers share")
}

// awaitShared ends a pass that needs a shared part which is not there yet.
func (p *servicePlanner) awaitShared(what string) error {
	return cmp.Or(p.shared().err(), p.waitForHosts(what))
}

func (p *servicePlanner) targetExists() bool {
	return p.have.has(p.goal[0].Target) || p.sharedExists(p.goal[0].Target)
}

// awaitTarget returns nil once rules can be pointed at the goal's target at no cost to traffic.
func (p *servicePlanner) awaitTarget() error {
	target := p.goal[0].Target
	switch {
	case !p.targetExists():
		return p.awaitShared(target.String())
	case len(p.live) == 0:
		return nil
	case len(forwardingTo(p.live, target)) > 0 && (!p.addsFamily() || !p.sharedFirewallPending()):
		return nil
	case p.sharedFirewallPending():
		return p.awaitShared("the firewall rule of the shared health check")
	default:
		return p.awaitHosts()
	}
}

// addsFamily reports whether some frontend has no rule yet. Its probes need a firewall rule of their own.
func (p *servicePlanner) addsFamily() bool {
	return slices.ContainsFunc(p.frontends, func(f frontend) bool { return len(ofFamily(p.live, f.family())) == 0 })
}

// awaitHosts returns nil once the goal's target has its hosts, or has some and we have waited long enough.
func (p *servicePlanner) awaitHosts() error {
	target := p.goal[0].Target
	var some, all bool
	if p.targetExists() {
		some, all = p.spec.flavour.hostsBehind(p, target)
	}
	switch {
	case some && (all || p.hostWaitExpired()):
		return nil
	case len(p.Hosts.Hosts) == 0:
		return p.noHosts()
	case p.hostWaitExpired():
		return problemf(ReasonNoHosts, "no Node is behind %s yet; see the Events of the Service and of the Nodes", target)
	default:
		return p.waitForHosts("Nodes to be added to " + target.String())
	}
}

var errNoHosts = Problem{ReasonNoHosts, "there are no Nodes to send traffic to"}

func (p *planner) noHosts() error {
	if err := p.Hosts.ReadErr(); err != nil {
		return waiting{on: "the VMs of some Nodes", reading: true, readErr: err}
	}
	if p.Hosts.Partial() && !p.hostWaitExpired() {
		return p.waitForHosts("the VMs of the Nodes to be read")
	}
	return errNoHosts
}

// complete does what is left once all the goal's rules exist.
func (p *servicePlanner) complete(build []Step) error {
	p.record.endReplacement()
	var unpublished error
	// A first IP waits for its firewall rule. A new one takes the place of an IP that no longer serves.
	if len(build) == 0 || publishedIP(p.service) != "" {
		unpublished = p.publish()
	}
	if p.trial != nil {
		build = append(build, p.newStep(Delete, p.trial, nil))
	}
	if len(build) > 0 {
		return p.build(build)
	}
	if unpublished != nil {
		return unpublished
	}
	rules := partsOf(p.goal)
	if updates := p.buildSteps(rules); len(updates) > 0 {
		if err := p.awaitTarget(); err != nil {
			return err
		}
		return p.start(updates...)
	}
	maps.Copy(p.want, rules)
	if err := p.deleteUnwanted(); err != nil {
		return err
	}
	if former := filter(p.Memory.kinds, func(kind names.Kind) bool { return kind != p.spec.flavour.kind() }); len(former) > 0 {
		if err := p.release(former); err != nil {
			return err
		}
		// It would have us, without the flag, or cloud-provider-gcp delete the parts that the two kinds name alike.
		if p.spec.flavour.kind().OfIngressGCE() {
			p.removeFinalizer(names.CleanupFinalizer)
		}
	}
	if err := p.releaseFormerIP(); err != nil {
		return err
	}
	if len(p.optional) > 0 {
		return p.startOptional()
	}
	if err := p.awaitZones(); err != nil {
		return err
	}
	p.Memory.notes.Set = sortedSet(p.spec.sets)
	p.finish(EventEnsured, "Ensured load balancer")
	return nil
}
