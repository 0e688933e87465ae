package nodevm

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Match is what is known of a Node's VM.
type Match struct {
	State gcecache.State
	// VM is set when Present.
	VM *gce.Instance
	// Key is where the VM is or should be. It is zero if nothing says where.
	Key gce.Key
	// IdentityErr is why the VM cannot be identified, as when several match. The State stays Unknown until somebody acts.
	IdentityErr error
	// Err may say why the State is Unknown for now: GCE is failing or slow.
	Err error
	// SkippedZone is the error of a zone that is down, if the VM was chosen without ruling out a namesake there.
	SkippedZone error
}

// Find goes by the providerID if there is one; else by name, then by hostname.
// Only reads that began at since or later count. A search by name or hostname also
// ignores reads that may predate the Node's VM.
func Find(view *gcecache.View, project string, node *corev1.Node, since time.Time) Match {
	switch key, err := Declared(project, node); {
	case err != nil:
		return Match{IdentityErr: err}
	case ByNumber(key):
		answer, resolved := view.InstanceByNumber(key, project, since)
		return matchOf(resolved, answer)
	case key != gce.Key{}:
		return matchOf(key, view.Instance(key, since))
	}

	// A time in the future comes from a clock that is ahead of ours, and no read could satisfy it.
	if booted := node.CreationTimestamp.Add(-ShortestBoot); booted.After(since) && booted.Before(time.Now()) {
		since = booted
	}
	return search{view: view, project: project, node: node, since: since, reported: reportedBy(node)}.byName()
}

// Declared returns the VM that a Node's providerID or zonal DNS name gives, or else
// the zero Key. A project that is given by number stays a number.
func Declared(project string, node *corev1.Node) (gce.Key, error) {
	if id := node.Spec.ProviderID; id != "" {
		return ParseProviderID(id)
	}
	if key, ok := zonalDNSName(project, node.Name); ok {
		return key, nil
	}
	return gce.Key{}, nil
}

func matchOf(key gce.Key, answer gcecache.Answer[*gce.Instance]) Match {
	return Match{State: answer.State, VM: answer.Value, Key: key, Err: answer.Err}
}

// zonalDNSName reads the zone from a Node named after GCE's default hostname.
func zonalDNSName(project, nodeName string) (gce.Key, bool) {
	name, rest, _ := strings.Cut(nodeName, ".")
	zone := ShortName(rest)
	key := gce.Zonal(project, zone).Key(name)
	return key, gce.ValidZone(zone) && InternalDNS(key) == nodeName
}
