package gce

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Change is what one of Compute's audit entries says. It may be late, repeated or false, so it is
// only a reason to read the resource again.
type Change struct {
	Ref
	// BySystem means that GCE acted by itself, as when it preempts a VM. The effect may be still to come.
	BySystem bool
	// Own means that the entry is about a write of this Client.
	Own bool
}

// auditEntry holds the fields that we read of Cloud Logging's LogEntry.
type auditEntry struct {
	LogName      string `json:"logName"`
	ProtoPayload struct {
		ResourceName string `json:"resourceName"`
	} `json:"protoPayload"`
	Operation struct {
		ID string `json:"id"`
	} `json:"operation"`
}

// parseChange reads a Pub/Sub message's data. It reports false for anything but an entry about a Compute resource.
func (c *Client) parseChange(data string) (Change, bool) {
	var entry auditEntry
	if json.NewDecoder(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data))).Decode(&entry) != nil {
		return Change{}, false
	}
	ref := linkedRef(entry.ProtoPayload.ResourceName)
	// The resource's name may give the project by number. The log's name has the ID.
	parent, log, _ := strings.Cut(entry.LogName, "/logs/")
	if project, found := strings.CutPrefix(parent, "projects/"); found {
		ref.Project = project
	}
	_, own := c.ownOperations.Get(entry.Operation.ID)
	return Change{Ref: ref, BySystem: strings.HasSuffix(log, "system_event"), Own: own}, ValidProject(ref.Project) && ValidName(ref.Name)
}
