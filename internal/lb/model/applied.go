package model

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// applied holds, by part and field, a hash of the last value on which GCE and the Service agreed. When the two
// differ later, it shows which of them has moved. A Service's is stored as JSON in names.AppliedAnnotation.
//
// A field is forgotten before we write it, so that our own write, whoever finds it, is not taken for an outside edit.
type applied map[string]map[string]string

// readApplied returns nil if the Service has no such annotation, or one that cannot be read.
func readApplied(service *corev1.Service) (a applied) {
	if json.Unmarshal([]byte(service.Annotations[names.AppliedAnnotation]), &a) != nil {
		return nil
	}
	return a
}

func (a applied) String() string {
	text, _ := json.Marshal(a) // It is plain data.
	return string(text)
}

func hashOf(values []string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.Join(values, "\n"))))
}

// differs reports whether a field's last applied value is known, and is another.
func (a applied) differs(ref gce.Ref, field string, values []string) bool {
	hash, known := a[ref.String()][field]
	return known && hash != hashOf(values)
}

// common returns what both have alike.
func (a applied) common(other applied) applied {
	both := applied{}
	for part, fields := range a {
		fields = maps.Clone(fields)
		maps.DeleteFunc(fields, func(field, hash string) bool { return other[part][field] != hash })
		if len(fields) > 0 {
			both[part] = fields
		}
	}
	return both
}

// tracks leaves out the parts that come and go with our own changes, and those that we cannot see.
func (p *planner) tracks(ref gce.Ref) bool {
	lb, _ := names.OfPart(ref.Name)
	switch ref.Kind {
	case gce.KindAddress, gce.KindInstanceGroup, gce.KindEndpointGroup:
		return false
	case gce.KindFirewall:
		return !p.SkipFirewalls && !p.firewallsUnreadable && ref.Name != lb.NextFirewall(names.FamilyOf(ref.Name)) && !p.taken.has(ref)
	default:
		return !p.taken.has(ref)
	}
}

func comparedFields(part gce.Resource) []gce.Field {
	return filter(gce.Fields(part), func(field gce.Field) bool { return field.Update != gce.NotCompared })
}

// assumeApplied is for a load balancer that was running before we kept such notes.
// Whatever differs from these parts then counts as an outside edit, although the Service may be what has changed.
func (p *planner) assumeApplied(wanted parts) {
	p.Memory.applied, p.Memory.assumed = applied{}, true
	for ref, part := range wanted {
		fields := map[string]string{}
		for _, field := range comparedFields(part) {
			fields[field.Name] = hashOf(field.Values)
		}
		delete(fields, groupsField) // Nodes may have come and gone meanwhile.
		p.Memory.applied[ref.String()] = fields
	}
}

// noteApplied notes each field that is as wanted, and forgets the parts that are wanted no more.
func (p *planner) noteApplied(wanted parts) {
	next := applied{}
	for ref, part := range wanted {
		fields := map[string]string{}
		maps.Copy(fields, p.Memory.applied[ref.String()])
		// A part that is wanted just as it is may hold an outside edit, which is no agreement.
		if old := p.have[ref]; old != nil && (old != part || len(fields) == 0) {
			changes := gce.Diff(old, part)
			for _, field := range comparedFields(part) {
				if !slices.ContainsFunc(changes, func(change gce.FieldChange) bool { return change.Name == field.Name }) {
					fields[field.Name] = hashOf(field.Values)
				}
			}
		}
		if len(fields) > 0 && p.tracks(ref) {
			next[ref.String()] = fields
		}
	}
	p.Memory.applied = next
}

// forgetApplied forgets what a step writes, except for the fields to keep.
func (p *planner) forgetApplied(s Step, keep []gce.FieldChange) {
	key := s.Ref().String()
	fields := maps.Clone(p.Memory.applied[key])
	for _, change := range s.Changes {
		if !slices.ContainsFunc(keep, func(kept gce.FieldChange) bool { return kept.Name == change.Name }) {
			delete(fields, change.Name)
		}
	}
	if len(fields) > 0 && (s.Action == Update || len(keep) > 0) {
		p.Memory.applied[key] = fields
	} else {
		delete(p.Memory.applied, key)
	}
}

// findDrift fills in what a step would undo of somebody else's edits.
func (p *planner) findDrift(s *Step) {
	s.Recreates = s.Action == Create && p.Memory.applied[s.Ref().String()] != nil && !p.have.has(s.Ref())
	s.Undoes = filter(s.Changes, func(change gce.FieldChange) bool {
		// See targetPools.completeShared.
		opensSharedRule := s.Ref().Name == p.ID.ExternalCheckFirewall() && change.Name == "destinations" && len(change.From) == 1
		return !opensSharedRule && p.Memory.applied.differs(s.Ref(), change.Name, change.From)
	})
	if !s.RepairsDrift() {
		return
	}
	s.Cause = CauseDrift
	if p.Memory.assumed {
		s.Cause = CauseTakeover
	}
}

// noteOwnApplied is noteApplied for a Service's parts and rules.
func (p *servicePlanner) noteOwnApplied() {
	takenOver := p.Memory.applied == nil && p.Memory.cause == "" && len(p.record.Rules) == 0
	switch {
	case takenOver && len(p.missing(p.goal)) > 0:
		// The other wanted parts are a bridge to the new rules, and were never applied.
		p.assumeApplied(partsOf(p.goal))
	case takenOver:
		p.assumeApplied(p.wanted())
	}
	p.noteApplied(p.wanted())
	p.forgetUnsetBalancing()
}

// noteSharedApplied is noteApplied for the shared parts, whose notes no Service stores. So each leader begins by
// assuming that those which exist were right, and that a health check in use had its firewall rule.
func (p *sharedPlanner) noteSharedApplied() {
	if p.Memory.applied == nil {
		allServed := !slices.ContainsFunc(p.users, func(user *Peer) bool { return publishedIP(user.Service) == "" })
		checkInUse := allServed && slices.ContainsFunc(p.checkRefs(), p.have.has)
		existed := maps.Clone(p.want)
		maps.DeleteFunc(existed, func(ref gce.Ref, _ gce.Resource) bool {
			wasNeeded := ref.Kind == gce.KindFirewall && checkInUse && (names.FamilyOf(ref.Name) == corev1.IPv4Protocol || p.servedIPv6(ref))
			return !p.have.has(ref) && !wasNeeded
		})
		p.assumeApplied(existed)
	}
	p.noteApplied(p.want)
}

// servedIPv6 reports whether some Service has relied on the shared rule for IPv6 probes. One that has only just
// left the Local policy has an IPv6 address, but had a rule of its own.
func (p *sharedPlanner) servedIPv6(firewall gce.Ref) bool {
	return slices.ContainsFunc(p.users, func(user *Peer) bool {
		resources, listed := user.Service.Annotations[names.ResourcesAnnotation]
		return publishedIPOf(user.Service, corev1.IPv6Protocol) != "" &&
			(!listed || slices.Contains(strings.Split(resources, ","), firewall.String()))
	})
}

// storeApplied adds to the annotation only while nothing is under way, which spares a write for each step.
func (p *servicePlanner) storeApplied(atRest bool) {
	stored, next := readApplied(p.in.Service), p.Memory.applied
	if stored != nil && !atRest {
		next = stored.common(next)
	}
	if p.Memory.applied != nil && publishedIP(p.result.Service) != "" {
		p.annotate(names.AppliedAnnotation, next.String())
	}
}
