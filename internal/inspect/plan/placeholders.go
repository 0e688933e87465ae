package plan

import (
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// notePlaceholders notes what will differ in a real run.
func (p *Plan) notePlaceholders(writes []gce.Write) {
	if slices.ContainsFunc(writes, hasPlaceholderIP) {
		p.Notes = append(p.Notes, "An IP such as 0.0.0.1 or 100::1:0:0 stands for one that GCE will choose.")
	}
	if slices.ContainsFunc(p.Objects, func(o Object) bool { return o.Kind == "ConfigMap" }) {
		p.Notes = append(p.Notes, "The new cluster ID is drawn at random, so the names made from it will differ.")
	}
	if slices.ContainsFunc(writes, func(w gce.Write) bool { return len(w.Created) > 0 }) {
		p.Notes = append(p.Notes, "The names of new VMs are drawn at random, and will differ.")
	}
	if slices.ContainsFunc(writes, func(w gce.Write) bool { return len(w.Deleted) > 0 }) {
		p.Notes = append(p.Notes,
			"The Nodes of the deleted VMs, their routes and their places in load balancers go later, and are not shown.")
	}
}

func hasPlaceholderIP(w gce.Write) bool {
	return w.After != nil && slices.ContainsFunc(gce.Fields(w.After), func(field gce.Field) bool {
		return field.Name == "ip" && (strings.HasPrefix(field.Values[0], "0.") || strings.HasPrefix(field.Values[0], "100::"))
	})
}
