package model

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// insertPoll is how often we read a part that is listed while its insert still runs.
const insertPoll = 3 * time.Second

// anyAge takes an answer however old its read is.
var anyAge time.Time

// Reads are the questions of one pass. Each time is the earliest at which a read may have begun.
type Reads struct {
	Resources map[gce.Ref]time.Time
	// Addresses asks which addresses of the region hold an IP.
	Addresses map[string]time.Time
	// Groups asks for a zone's instance groups by the start of their names.
	Groups []gce.Key
	// Zones asks for the zones of a region.
	Zones []gce.Scope
	// Repairs asks how long each write must wait because another writer keeps undoing it.
	Repairs []Repair
}

// Observed holds the answers to Reads. A question that it lacks counts as not known.
type Observed struct {
	Resources map[gce.Ref]Answer[gce.Resource]
	Addresses map[string]Answer[[]*gce.Address]
	Groups    map[gce.Key]Answer[[]*gce.InstanceGroup]
	Zones     map[gce.Scope]Answer[[]string]
	Repairs   map[Repair]time.Duration
}

// Answer is what is known about one question.
type Answer[V any] struct {
	Known bool
	// Value is zero for something that is known not to exist.
	Value V
	// Err is set if the answer is not known because its read has failed.
	Err error
	// Writing means that an operation which is not among the Running steps is changing the resource.
	Writing     bool
	UnseenWrite UnseenWrite
}

// UnseenWrite is a write whose operation cannot be followed. It may take effect until Until.
type UnseenWrite struct{ Sent, Until time.Time }

// Repair is a resource, and the value that a step gives it.
type Repair struct{ Field, Value string }

func (p *planner) lookUp(ref gce.Ref, since time.Time) Answer[gce.Resource] {
	if p.Reads.Resources == nil {
		p.Reads.Resources = map[gce.Ref]time.Time{}
	}
	if asked, twice := p.Reads.Resources[ref]; !twice || since.After(asked) {
		p.Reads.Resources[ref] = since
	}
	return p.observed.Resources[ref]
}

// read returns those of the named resources that exist. It fails unless all are known, and at rest.
func (p *planner) read(refs ...gce.Ref) (found parts, err error) {
	found = parts{}
	var failed error
	for _, ref := range refs {
		if ref.Kind == gce.KindFirewall && p.SkipFirewalls {
			continue
		}
		answer := p.lookUp(ref, p.since)
		if answer.UnseenWrite.Sent.After(p.unseenWrite.Sent) {
			p.unseenWrite = answer.UnseenWrite
		}
		switch {
		case errors.Is(answer.Err, gce.ErrForbidden) && ref.Kind == gce.KindFirewall && p.sharedVPC():
			p.firewallsUnreadable = true
		case answer.Err != nil && failed == nil:
			failed = unread(ref.String(), answer.Err)
		case !answer.Known && err == nil:
			err = unread(ref.String(), nil)
		case answer.Writing && !takesMembers(answer.Value):
			err = waitingFor("an operation on %s", ref)
		case unfinished(answer.Value):
			err = p.awaitInsert(ref)
		case answer.Value != nil:
			found.add(answer.Value)
		}
	}
	return found, cmp.Or(failed, err)
}

// readOurs fills have and taken with the resources that have our names.
func (p *planner) readOurs(refs []gce.Ref, ours func(gce.Resource) bool) error {
	found, err := p.read(refs...)
	p.have, p.taken = parts{}, parts{}
	p.sortByOwner(found, ours)
	return err
}

// sortByOwner adds resources to have or to taken, going by their descriptions.
func (p *planner) sortByOwner(found parts, ours func(gce.Resource) bool) {
	for _, resource := range found {
		if ours(resource) {
			p.have.add(resource)
		} else {
			p.taken.add(resource)
		}
	}
}

// takesMembers reports whether an operation on a resource most likely adds or removes hosts, which need not hold us up.
func takesMembers(resource gce.Resource) bool {
	switch resource.(type) {
	case *gce.TargetPool, *gce.InstanceGroup, *gce.EndpointGroup:
		return true
	default:
		return false
	}
}

// unfinished reports whether a part is listed although its insert is still running. Only those that hold
// an IP show it, and only for them does it matter: to rely on such an address could lose the IP.
func unfinished(resource gce.Resource) bool {
	switch r := resource.(type) {
	case *gce.Address:
		return r.Reserving
	case *gce.ForwardingRule:
		return r.IP == ""
	default:
		return false
	}
}

// awaitInsert polls, since the insert is somebody else's or one whose operation we cannot follow.
func (p *planner) awaitInsert(ref gce.Ref) error {
	if p.now.Sub(p.since) >= insertPoll {
		p.Memory.since = p.now
	}
	p.requeueAt(p.now.Add(insertPoll))
	return waitingFor("GCE to create %s", ref)
}

// unread is the end of a pass that lacks an answer. A missing permission will not come by waiting.
func unread(what string, err error) error {
	if errors.Is(err, gce.ErrForbidden) {
		return problemf(ReasonGCEError, "cannot read %s: %v", what, err)
	}
	return waiting{on: what, reading: true, readErr: err}
}

// lookAgain has everything read afresh, unless that was done since the last write.
func (p *planner) lookAgain() error {
	if p.Memory.fresh {
		return nil
	}
	p.Memory.fresh = true
	return p.readFrom(p.now)
}

func (p *planner) readFrom(since time.Time) error {
	p.Memory.since = since
	p.requeueAt(p.now)
	return unread("the load balancer's parts", nil)
}

// awaitUnseenWrite returns nil once no write that was sent after a time can still take effect.
func (p *planner) awaitUnseenWrite(after time.Time) error {
	switch {
	case !p.unseenWrite.Sent.After(after):
		return nil
	case p.now.Before(p.unseenWrite.Until):
		p.requeueAt(p.unseenWrite.Until)
		return waitingFor("writes that may still be running, since GCE's operations cannot be listed")
	default:
		return p.readFrom(p.now)
	}
}

// addressesOf returns the addresses that hold an IP. One is often reserved
// just before a Service names it, so a read from before the last edit does not count.
func (p *planner) addressesOf(ip string) ([]*gce.Address, error) {
	if p.Reads.Addresses == nil {
		p.Reads.Addresses = map[string]time.Time{}
	}
	p.Reads.Addresses[ip] = p.sinceEdit()
	answer := p.observed.Addresses[ip]
	if !answer.Known {
		return nil, unread("the addresses with the IP "+ip, answer.Err)
	}
	for _, address := range answer.Value {
		if unfinished(address) {
			return nil, p.awaitInsert(address.Ref())
		}
	}
	return answer.Value, nil
}

// addressNamed is addressesOf for a name. It returns nil if there is no such address.
func (p *planner) addressNamed(name string) (*gce.Address, error) {
	ref := p.regional(gce.KindAddress, name)
	p.lookUp(ref, p.sinceEdit())
	found, err := p.read(ref)
	return part[*gce.Address](found, ref), err
}

func (p *planner) sinceEdit() time.Time {
	return slices.MaxFunc([]time.Time{p.since, p.Memory.editedAt}, time.Time.Compare)
}

func (p *planner) groupsByPrefix(prefix gce.Key) Answer[[]*gce.InstanceGroup] {
	p.Reads.Groups = append(p.Reads.Groups, prefix)
	return p.observed.Groups[prefix]
}

func (p *planner) zones() ([]string, error) {
	p.Reads.Zones = []gce.Scope{p.Region}
	answer := p.observed.Zones[p.Region]
	if !answer.Known {
		return nil, unread("the zones of "+p.Region.Region, answer.Err)
	}
	return answer.Value, nil
}
