package diskref

import (
	"net/url"
	"strings"
	"testing"

	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

// handleOf writes a reference as the CSI driver would.
func handleOf(disk Ref) string {
	place := map[Placement]string{
		InKnownZone: "zones/" + disk.Zone, InRegion: "regions/" + disk.Region, InSomeZone: "zones/UNSPECIFIED", InManyZones: "zones/multi-zone",
	}[disk.Placement]
	return "projects/" + disk.Project + "/" + place + "/disks/" + disk.Name
}

func FuzzVolumeHandle(f *testing.F) {
	for _, place := range []string{
		"p/zones/us-central1-a", "example.com:p/regions/us-central1", "UNSPECIFIED/zones/UNSPECIFIED", "UNSPECIFIED/regions/UNSPECIFIED",
		"p/zones/multi-zone", "p/regions/us-central1-a", "p/zones/..", "p?/zones/us-central1-a", "p/global",
	} {
		f.Add("projects/" + place + "/disks/d")
	}
	cluster := controllers.Cluster{Project: "ours", Region: "us-east1"}
	filled := strings.NewReplacer("projects/UNSPECIFIED", "projects/ours", "regions/UNSPECIFIED", "regions/us-east1")
	f.Fuzz(func(t *testing.T, handle string) {
		disk, ok := parseHandle(handle, cluster)
		if !ok {
			return
		}
		if written := handleOf(disk); written != filled.Replace(handle) {
			t.Errorf("%q was read as %s", handle, written)
		}
		for part := range strings.SplitSeq(handle, "/") {
			if strings.Trim(part, ".") == "" || url.PathEscape(part) != part {
				t.Errorf("%q has the part %q, which would change a URL", handle, part)
			}
		}
	})
}
