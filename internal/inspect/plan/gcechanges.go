package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// gceChanges groups the writes by resource, and keeps each Service's resources together.
func gceChanges(writes []gce.Write) (objects []Object) {
	byResource, services := map[gce.Ref][]gce.Write{}, map[names.LB]string{}
	for _, write := range writes {
		byResource[write.Ref] = append(byResource[write.Ref], write)
		if lb, ok := names.OfPart(write.Name); ok {
			services[lb] = cmp.Or(services[lb], serviceOf(cmp.Or(write.After, write.Before)))
		}
	}
	for ref, writes := range byResource {
		lb, _ := names.OfPart(ref.Name)
		object := Object{ID: gceID(ref), Service: cmp.Or(services[lb], serviceOf(cmp.Or(writes[0].After, writes[0].Before)))}
		for i, write := range writes {
			object.Changes = append(object.Changes, gceChange(write, writes[:i], writes[i+1:]))
		}
		objects = append(objects, object)
	}
	slices.SortFunc(objects, func(a, b Object) int { return cmp.Or(cmp.Compare(a.Service, b.Service), a.compare(b.ID)) })
	return objects
}

func gceID(ref gce.Ref) ID {
	return ID{API: GCE, Kind: string(ref.Kind), Project: ref.Project, Location: ref.Location(), Name: ref.Name}
}

// serviceOf returns the namespace/name in a description. A legacy health check has its own name there instead.
func serviceOf(resource gce.Resource) string {
	if resource == nil {
		return ""
	}
	if service := names.DescribedService(resource.Describe()); strings.Contains(service, "/") {
		return service
	}
	return ""
}

// gceChange describes a write. earlier holds the writes to the same resource before it, and later those after it.
func gceChange(write gce.Write, earlier, later []gce.Write) Change {
	switch {
	case len(write.Abandoned) > 0:
		fields := []Field{{Path: "instances", Removed: write.Abandoned}}
		return Change{Action: Update, Message: "Abandons members, and deletes no VM", Fields: fields}
	case len(write.Deleted) > 0:
		return Change{Action: Update, Message: "Deletes VMs", Fields: []Field{{Path: "instances", Removed: write.Deleted}}}
	case write.Before == nil && write.After == nil:
		return Change{Action: Update, Fields: []Field{{Path: "instances", Added: write.Created}}}
	case write.After == nil:
		inUse := temporaryPurpose(write.Name) == ""
		return Change{
			Action: Delete, Message: effectOfDeletion(write.Before, len(later) > 0),
			StopsTraffic: inUse && write.Kind == gce.KindForwardingRule,
			// An address that is made again under its name only makes room.
			ChangesIP: write.Kind == gce.KindAddress && len(earlier)+len(later) == 0,
		}
	case write.Before != nil:
		return Change{Action: Update, Message: effectOfUpdate(write.Before, write.After), Fields: fieldsOf(write.Before).diff(fieldsOf(write.After))}
	case len(earlier) > 0:
		return replacement(earlier[len(earlier)-1].Before, write.After)
	default:
		made := fieldsOf(write.After)
		delete(made.values, "description") // The heading says whose it is.
		return Change{Action: Create, Message: temporaryPurpose(write.Name), Fields: flat{}.diff(made)}
	}
}

func replacement(deleted, created gce.Resource) Change {
	change := Change{Action: Create, Message: "Replaces the deleted one"}
	for _, field := range gce.Diff(deleted, created) {
		from, to := strings.Join(field.From, ", "), strings.Join(field.To, ", ")
		change.Fields = append(change.Fields, Field{Path: field.Name, From: from, To: to})
		change.ChangesIP = change.ChangesIP || (field.Name == "ip" && temporaryPurpose(created.Ref().Name) == "")
	}
	return change
}

// fieldsOf has more than gce.Diff compares: members and target tags, which another controller writes.
func fieldsOf(resource gce.Resource) flat {
	f := flat{values: map[string]string{}, lists: map[string][]string{}}
	for _, field := range gce.Fields(resource) {
		if field.IsList {
			f.lists[field.Name] = field.Values
		} else {
			f.values[field.Name] = field.Values[0]
		}
	}
	var members *gce.Members
	switch r := resource.(type) {
	case *gce.TargetPool:
		members = r.Members
	case *gce.InstanceGroup:
		members = r.Members
	case *gce.EndpointGroup:
		members = gce.NewMembers(r.VMs()...)
	default:
		return f
	}
	for vm := range members.All() {
		f.lists["members"] = append(f.lists["members"], vm.Zone+"/"+vm.Name)
	}
	return f
}

// temporaryPurpose explains a part that exists only while a forwarding rule is replaced. It is empty for any other.
func temporaryPurpose(name string) string {
	switch lb, _ := names.OfPart(name); name {
	case lb.TrialRule():
		return "Temporary. Shows that GCE accepts the new rule before the one in use is deleted"
	case lb.NextFirewall(names.FamilyOf(name)):
		return "Temporary. Lets in the new rule's traffic while the old rule still serves"
	default:
		return ""
	}
}

// effectOfUpdate warns of the one update that a rehearsal cannot know GCE to accept.
func effectOfUpdate(before, after gce.Resource) string {
	if rule, isRule := before.(*gce.ForwardingRule); isRule && rule.Target.Kind != after.(*gce.ForwardingRule).Target.Kind {
		return "If GCE refuses this, the rule is replaced on the same IP, and traffic stops in between"
	}
	return ""
}

// effectOfDeletion says what is lost with a resource, where its name does not.
func effectOfDeletion(resource gce.Resource, replaced bool) string {
	if temporaryPurpose(resource.Ref().Name) != "" {
		return "Was temporary, so no traffic depends on it"
	}
	switch r := resource.(type) {
	case *gce.Address:
		return "Releases " + r.IP
	case *gce.ForwardingRule:
		if replaced {
			return "Stops forwarding " + r.IP + " until the new rule exists"
		}
		return "Stops forwarding " + r.IP
	case *gce.Route:
		return "Stops routing " + r.Destination.String() + " to " + nextHopOf(r)
	default:
		return ""
	}
}

func nextHopOf(route *gce.Route) string {
	if route.NextHopIP.IsValid() {
		return route.NextHopIP.String()
	}
	return route.NextHop.Name
}
