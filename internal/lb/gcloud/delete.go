package gcloud

import (
	"strings"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

var commandGroups = map[gce.Kind]string{
	gce.KindAddress:           "addresses",
	gce.KindBackendService:    "backend-services",
	gce.KindFirewall:          "firewall-rules",
	gce.KindForwardingRule:    "forwarding-rules",
	gce.KindHealthCheck:       "health-checks",
	gce.KindLegacyHealthCheck: "http-health-checks",
	gce.KindRoute:             "routes",
	gce.KindTargetPool:        "target-pools",
}

// Delete returns the command that deletes a regional or global resource.
func Delete(ref gce.Ref) string {
	words := []string{"gcloud compute", commandGroups[ref.Kind], "delete", quote(ref.Name)}
	if ref.Region != "" {
		words = append(words, flag("region", ref.Region))
	} else if ref.Kind == gce.KindHealthCheck {
		words = append(words, "--global")
	}
	return strings.Join(append(words, flag("project", ref.Project)), " ")
}
