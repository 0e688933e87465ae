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
	index, services := map[gce.Ref]int{}, map[names.LB]string{}
	for _, write := range writes {
		if _, known := index[write.Ref]; !known {
			index[write.Ref] = len(objects)
			objects = append(objects, Object{ID: gceID(write.Ref)})
		}
		object := &objects[index[write.Ref]]
		object.Changes = append(object.Changes, gceChange(write))
		if lb, ok := names.OfPart(write.Name); ok {
			services[lb] = cmp.Or(services[lb], serviceOf(cmp.Or(write.After, write.Before)))
		}
	}
	for i := range objects {
		lb, _ := names.OfPart(objects[i].Name)
		objects[i].Service = services[lb]
	}
	slices.SortFunc(objects, func(a, b Object) int { return cmp.Or(cmp.Compare(a.Service, b.Service), a.compare(b.ID)) })
	return objects
}

func gceID(ref gce.Ref) ID {
	return ID{API: GCE, Kind: string(ref.Kind), Project: ref.Project, Location: ref.Location(), Name: ref.Name}
}

// serviceOf passes over a description that gives the resource's own name.
func serviceOf(resource gce.Resource) string {
	if resource == nil {
		return ""
	}
	if service := names.DescribedService(resource.Describe()); strings.Contains(service, "/") {
		return service
	}
	return ""
}

func gceChange(write gce.Write) Change {
	switch {
	case len(write.Abandoned) > 0:
		return Change{Action: Update, Message: "Abandons members, and deletes no VM", Fields: []Field{{Path: "instances", Removed: write.Abandoned}}}
	case len(write.Deleted) > 0:
		return Change{Action: Update, Message: "Deletes VMs", Fields: []Field{{Path: "instances", Removed: write.Deleted}}}
	case write.Before == nil && write.After == nil:
		return Change{Action: Update, Fields: []Field{{Path: "instances", Added: write.Created}}}
	case write.After == nil:
		return Change{Action: Delete, Message: purposeOf(write.Before)}
	case write.Before == nil:
		made := fieldsOf(write.After)
		delete(made.values, "description") // The heading says whose it is.
		return Change{Action: Create, Fields: flat{}.diff(made)}
	default:
		return Change{Action: Update, Fields: fieldsOf(write.Before).diff(fieldsOf(write.After))}
	}
}

// purposeOf says what is lost with a resource, where its name does not.
func purposeOf(resource gce.Resource) string {
	switch r := resource.(type) {
	case *gce.Address:
		return "Releases " + r.IP
	case *gce.ForwardingRule:
		return "Stops forwarding " + r.IP
	case *gce.Route:
		return "Stops routing " + r.Destination.String() + " to " + nextHopOf(r)
	default:
		return ""
	}
}
