package gcloud

import (
	"strings"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Delete returns the command that deletes a regional or global resource.
func Delete(ref gce.Ref) string {
	descriptor, _ := ref.Kind.Descriptor()
	words := []string{"gcloud compute", descriptor.Noun, "delete", quote(ref.Name)}
	if ref.Region != "" {
		words = append(words, flag("region", ref.Region))
	} else if ref.Kind == gce.KindHealthCheck {
		words = append(words, "--global")
	}
	return strings.Join(append(words, flag("project", ref.Project)), " ")
}
