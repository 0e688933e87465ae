// Package gcloud spells the commands that an administrator runs for us on a
// shared VPC, where we may not change firewall rules.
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
	return command("create", rule.Key, flags...)
}

// UpdateFirewall returns the command that makes an existing rule like this one.
func UpdateFirewall(rule *gce.Firewall) string {
	// An empty list clears its field.
	return command("update", rule.Key, append(settings(rule), flag("destination-ranges", rule.Destinations...), "--no-disabled")...)
}

// SetFirewallTags returns the command that replaces a rule's target tags.
func SetFirewallTags(rule gce.Key, tags []string) string {
	return command("update", rule, flag("target-tags", tags...))
}

// DeleteFirewall returns the command that deletes a rule.
func DeleteFirewall(rule gce.Key) string { return command("delete", rule) }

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

func command(verb string, rule gce.Key, flags ...string) string {
	words := append([]string{"gcloud compute firewall-rules", verb, quote(rule.Name)}, flags...)
	return strings.Join(append(words, flag("project", rule.Project)), " ")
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
