// Package gcloud builds the commands that we suggest to an administrator: the firewall changes
// that a Shared VPC does not let us make, and the deletion of what we leave in place.
package gcloud

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// CreateFirewall returns the command that makes a rule.
func CreateFirewall(rule *gce.Firewall) string {
	flags := append([]string{flag("network", rule.Network.Name)}, settings(rule)...)
	if len(rule.Destinations) > 0 {
		flags = append(flags, flag("destination-ranges", rule.Destinations...))
	}
	return command("create", rule.Ref(), flags...)
}

// UpdateFirewall returns the command that makes an existing rule like this one.
func UpdateFirewall(rule *gce.Firewall) string {
	// An empty list clears its field.
	flags := append(settings(rule), flag("destination-ranges", rule.Destinations...), "--no-disabled")
	return command("update", rule.Ref(), flags...)
}

// SetFirewallTags returns the command that replaces a rule's target tags.
func SetFirewallTags(rule gce.Key, tags []string) string {
	return command("update", gce.Ref{Kind: gce.KindFirewall, Key: rule}, flag("target-tags", tags...))
}

// DeleteFirewall returns the command that deletes a rule.
func DeleteFirewall(rule gce.Key) string { return Delete(gce.Ref{Kind: gce.KindFirewall, Key: rule}) }

// Delete returns the command that deletes a resource.
func Delete(ref gce.Ref) string {
	var flags []string
	switch {
	case ref.Zone != "":
		flags = append(flags, flag("zone", ref.Zone))
	case ref.Region != "":
		flags = append(flags, flag("region", ref.Region))
	case ref.Kind == gce.KindHealthCheck:
		// Of our global kinds, only this one can be regional too. The others' commands have no such flag.
		flags = append(flags, "--global")
	}
	return command("delete", ref, flags...)
}

func settings(rule *gce.Firewall) []string {
	var allowed []string
	for _, ports := range rule.Allowed {
		allowed = append(allowed, ports.Protocol+":"+ports.Span())
	}
	return []string{
		flag("description", rule.Description), flag("allow", allowed...), flag("source-ranges", rule.Sources...),
		flag("target-tags", rule.TargetTags...), flag("priority", strconv.FormatInt(rule.Priority, 10)),
	}
}

func commandGroup(kind gce.Kind) string {
	descriptor, _ := kind.Descriptor()
	return "gcloud compute " + descriptor.Noun
}

func command(verb string, ref gce.Ref, flags ...string) string {
	words := append([]string{commandGroup(ref.Kind), verb, quote(ref.Name)}, flags...)
	return strings.Join(append(words, flag("project", ref.Project)), " ")
}

// flag joins with "=", so that no value can pass for another flag.
func flag(name string, values ...string) string {
	return "--" + name + "=" + quote(strings.Join(values, ","))
}

var plainWord = regexp.MustCompile(`^[-\w.,:/]+$`)

// quote makes text one word for a POSIX shell.
func quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
