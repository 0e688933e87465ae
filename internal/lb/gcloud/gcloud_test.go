package gcloud_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/gcloud"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// arguments returns what a shell passes to gcloud when given the command.
func arguments(t *testing.T, command string) []string {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "sh", "-c", `gcloud() { printf '%s\0' "$@"; }; `+command)
	shell.Dir = t.TempDir()
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", command, err, output)
	}
	return strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00")
}

func newRule() *gce.Firewall {
	host := gce.Global("example.com:host")
	return &gce.Firewall{
		Key: host.Key("k8s-fw-a1"), Network: host.Key("vpc"), Description: `{"a":"b/c", "d":"e"}`, Priority: 1000,
		Allowed: []gce.PortRange{{Protocol: "tcp", First: 80, Last: 81}, {Protocol: "udp", First: 53, Last: 53}},
		Sources: []string{"10.0.0.0/8", "192.0.2.0/24"}, Destinations: []string{"203.0.113.1"}, TargetTags: []string{"a", "b"},
	}
}

func TestCommandsReachGcloudWordForWord(t *testing.T) {
	rule, open := newRule(), newRule()
	open.Destinations = nil
	settings := []string{
		`--description={"a":"b/c", "d":"e"}`, "--allow=tcp:80-81,udp:53", "--source-ranges=10.0.0.0/8,192.0.2.0/24", "--target-tags=a,b", "--priority=1000",
	}
	words := func(verb string, flags ...[]string) []string {
		return slices.Concat([]string{"compute", "firewall-rules", verb, "k8s-fw-a1"}, slices.Concat(flags...), []string{"--project=example.com:host"})
	}
	for command, want := range map[string][]string{
		gcloud.CreateFirewall(rule):                       words("create", []string{"--network=vpc"}, settings, []string{"--destination-ranges=203.0.113.1"}),
		gcloud.CreateFirewall(open):                       words("create", []string{"--network=vpc"}, settings),
		gcloud.UpdateFirewall(open):                       words("update", settings, []string{"--destination-ranges=", "--no-disabled"}),
		gcloud.SetFirewallTags(rule.Key, rule.TargetTags): words("update", []string{"--target-tags=a,b"}),
		gcloud.DeleteFirewall(rule.Key):                   words("delete"),
	} {
		if diff := cmp.Diff(want, arguments(t, command)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", command, diff)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	for _, text := range []string{"", "it's", "'; echo x; '", "$(echo x)", "`echo x`", "$PWD", "a\nb", "a\n", `a\`, "*", "~", "a #b", "--project=other", "é"} {
		rule := newRule()
		rule.Description = text
		if got := arguments(t, gcloud.UpdateFirewall(rule)); len(got) != 12 || got[4] != "--description="+text {
			t.Errorf("%q arrived as %q", text, got)
		}
	}
}
