package simulation

import (
	"context"
	"encoding/json"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"
)

// freshness is the age that evidence for a Node's deletion can reach: a call's timeout.
const freshness = 30 * time.Second

func (w *world) onKubeWrite(action clienttesting.Action) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.leader.dead() {
		// The fake client ignores its context, which a real one would not.
		return context.Canceled
	}
	name := targetOf(action)
	w.noteLocked("    %s %s", action.GetVerb(), path.Join(action.GetResource().Resource, name, action.GetSubresource()))
	if name == foreignName {
		w.violated(4, "%s of %s/%s, which is somebody else's", action.GetVerb(), action.GetResource().Resource, name)
	}
	if deletion, ok := action.(clienttesting.DeleteActionImpl); ok && action.Matches("delete", "nodes") {
		w.checkNodeDeletion(w.Node(name), deletion.DeleteOptions.Preconditions)
	}
	if patch, ok := action.(clienttesting.PatchAction); ok && action.Matches("patch", "nodes") {
		w.checkNodePatch(patch)
	}
	w.countWrite()
	if w.faults.apiErrors--; w.faults.apiErrors >= 0 {
		w.disturb(time.Second)
		w.cutOff(0)
		return w.faults.apiError
	}
	return nil
}

func targetOf(action clienttesting.Action) string {
	switch a := action.(type) {
	case interface{ GetName() string }:
		return a.GetName()
	case clienttesting.UpdateAction:
		return a.GetObject().(metav1.Object).GetName()
	default:
		return ""
	}
}

func (w *world) checkNodeDeletion(node *corev1.Node, only *metav1.Preconditions) {
	if only == nil || only.UID == nil {
		w.violated(1, "a Node's deletion has no UID precondition")
		return
	}
	if node == nil || node.UID != *only.UID || (only.ResourceVersion != nil && *only.ResourceVersion != node.ResourceVersion) {
		return
	}
	if m := w.machines[node.Name]; isReady(node) || (w.vm(node.Name) != nil && time.Since(m.recreated) > freshness) {
		w.violated(1, "Node %s is deleted, though it is Ready or has a VM", node.Name)
	}
	if w.faults.apiErrors <= 0 {
		w.leader.nodeDeletions++
	}
	if term := time.Since(w.leader.began); w.leader.nodeDeletions > deletionsPerMinute*int(1+term.Minutes()) {
		w.violated(1, "%d Nodes are deleted in %s", w.leader.nodeDeletions, term)
	}
}

// checkMemberRemoval allows for a leader that once saw a host lapse, and has not been able to see it return.
func (w *world) checkMemberRemoval(c call) {
	if !strings.HasPrefix(path.Base(c.URL.Path), "removeInstance") {
		return
	}
	var request struct{ Instances []struct{ Instance string } }
	_ = json.Unmarshal(c.body, &request)
	for _, member := range request.Instances {
		name := path.Base(member.Instance)
		w.noteLocked("    removing %s", name)
		w.checkHostStays(name, member.Instance, c)
	}
}

// checkEndpointRemoval is for the Services whose subset has room for every host: internal ones with the Cluster policy.
func (w *world) checkEndpointRemoval(c call) {
	if path.Base(c.URL.Path) != "detachNetworkEndpoints" {
		return
	}
	var request struct {
		NetworkEndpoints []struct{ Instance, IPAddress string }
	}
	_ = json.Unmarshal(c.body, &request)
	s := w.ownerOf(path.Base(path.Dir(c.URL.Path)))
	for _, endpoint := range request.NetworkEndpoints {
		name := path.Base(endpoint.Instance)
		w.noteLocked("    removing %s", name)
		// An endpoint with the IP of a VM that has been replaced carries no traffic, and is in its successor's way.
		if vm := w.vm(name); vm != nil && endpoint.IPAddress != "" && endpoint.IPAddress != vm.NetworkInterfaces[0].NetworkIP {
			continue
		}
		if now := w.service(s.name); !s.edited && !s.successor && isInternal(now) && !isLocal(now) {
			w.checkHostStays(name, c.URL.Path, c)
		}
	}
}

// checkHostStays takes a link with the zone of the member that is removed.
func (w *world) checkHostStays(name, link string, c call) {
	m := w.machines[name]
	isHost := w.isHost(w.Node(name)) && strings.Contains(link, m.zone)
	if isHost && m.returned.Before(w.leader.began) && m.unlisted.Before(w.leader.began) {
		w.violated(1, "%s is taken from %s, though it has been a host throughout", name, shortPath(path.Dir(c.URL.Path)))
	}
}

func (w *world) checkPartRemoval(id string) {
	for lb, s := range w.services {
		// An endpoint group goes with the last host of its zone.
		named := backendOwner(id) == s.name && !s.successor && !strings.HasPrefix(id, "networkEndpointGroups/")
		if (named || strings.Contains(id, string(lb))) && !s.edited {
			w.violated(1, "%s is deleted, though Service %s has never changed", id, s.name)
		}
	}
}
