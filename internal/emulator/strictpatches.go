package emulator

import (
	"encoding/json"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// What GCE may refuse of a patch, under [Answers.StrictPatches].

// sentFields holds a patch's top-level fields, null and empty ones included.
type sentFields map[string]json.RawMessage

func (f sentFields) has(name string) bool { return f[name] != nil }

func checkFirewallPatch(sent sentFields, old *compute.Firewall) error {
	tags := sent.has("targetTags") || sent.has("sourceTags") || len(old.TargetTags)+len(old.SourceTags) > 0
	accounts := sent.has("targetServiceAccounts") || sent.has("sourceServiceAccounts") ||
		len(old.TargetServiceAccounts)+len(old.SourceServiceAccounts) > 0
	if tags && accounts {
		return invalid("resource.targetTags", string(sent["targetTags"]), "Tags and service accounts cannot be mixed.")
	}
	return nil
}

func checkHealthCheckPatch(sent sentFields, old *compute.HealthCheck) error {
	for name := range sent {
		probe, isProbe := strings.CutSuffix(name, "HealthCheck")
		if isProbe && !strings.EqualFold(probe, strings.Replace(old.Type, "_WITH_", "", 1)) {
			return invalid("resource."+name, string(sent[name]), "The probe must match the type, which is "+old.Type+".")
		}
	}
	return nil
}
