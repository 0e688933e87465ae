// Package settings lets a controller hold back a write that depends on a setting which looks wrong,
// such as a network that none of the Nodes is in. Package crosscheck does the checking.
package settings

import (
	"fmt"
	"sync"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
)

// Name is a setting, as the operator spells it.
type Name string

// The settings that are checked.
const (
	Project        Name = "project-id"
	Region         Name = "local-zone"
	NetworkProject Name = "network-project-id"
	Network        Name = "network-name"
	Subnet         Name = "subnetwork-name"
	Tags           Name = "node-tags"
	ClusterName    Name = "cluster-name"
	ClusterCIDR    Name = "cluster-cidr"
	ClusterID      Name = "ingress-uid"
)

// Names returns every setting that is checked.
func Names() []Name {
	return []Name{Project, Region, NetworkProject, Network, Subnet, Tags, ClusterName, ClusterCIDR, ClusterID}
}

// Reason is the reason of the Events and conditions that report a Contradiction.
const Reason = reasons.SettingContradicted

// Contradiction is a setting that the cluster shows to be wrong. As an error, it is why a write is held back.
type Contradiction struct {
	Setting Name
	// Claim gives the setting's value, and Evidence what shows it to be wrong. Error joins them into a sentence.
	Claim, Evidence string
}

func (c *Contradiction) Error() string {
	return fmt.Sprintf("%s, but %s. Writes that depend on this setting are held back. "+
		"Correct it or, if the move is deliberate, start with --ignore-contradictions.", c.Claim, c.Evidence)
}

// State is how far the check of one setting has got.
type State int

// The states. Writes go on in Unconfirmed and Confirmed.
const (
	// Unchecked means that the evidence is still being read.
	Unchecked State = iota
	// Unconfirmed means that the cluster has no evidence either way, as when it has no Nodes yet.
	Unconfirmed
	Confirmed
	Contradicted
)

// Finding is the result of checking one setting.
type Finding struct {
	State State
	// Contradiction is set in the state Contradicted.
	Contradiction *Contradiction
	// Err may be set in the state Unchecked, and is why some of the evidence could not be read.
	Err error
	// Outdated, if set, reports whether the setting or its evidence has changed since the check.
	Outdated func() bool
	// Recovered is the cluster ID found in the names of GCE resources, if its ConfigMap is missing.
	Recovered string
}

// Status holds the latest findings. If it is nil or was never Set, every setting counts as Confirmed.
type Status struct {
	mu          sync.Mutex
	findings    map[Name]Finding
	subscribers []func()
}

// Set replaces the findings, and wakes whatever was held back. A setting that
// they lack is Unchecked. The caller must not modify them afterwards.
func (s *Status) Set(findings map[Name]Finding) {
	s.mu.Lock()
	s.findings = findings
	subscribers := s.subscribers
	s.mu.Unlock()
	for _, notify := range subscribers {
		notify()
	}
}

// Finding returns what is known of one setting.
func (s *Status) Finding(name Name) Finding {
	if s == nil {
		return Finding{State: Confirmed}
	}
	s.mu.Lock()
	findings := s.findings
	s.mu.Unlock()
	if findings == nil {
		return Finding{State: Confirmed}
	}
	finding := findings[name]
	if finding.Outdated != nil && finding.Outdated() {
		return Finding{State: Unchecked}
	}
	return finding
}

// Contradictions returns the current contradictions. One that affects several settings is returned once.
func (s *Status) Contradictions() (all []*Contradiction) {
	for _, name := range Names() {
		if found := s.Finding(name).Contradiction; found != nil && found.Setting == name {
			all = append(all, found)
		}
	}
	return all
}

// Subscribe has notify called after each Set.
func (s *Status) Subscribe(notify func()) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers = append(s.subscribers, notify)
}
