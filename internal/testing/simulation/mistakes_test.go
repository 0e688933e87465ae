package simulation

import (
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

// mistake is a setting that the cluster contradicts.
type mistake struct {
	setting string
	// evident reports whether the cluster has something that the mistake could harm, and that shows it up.
	evident func(*world) bool
	make    func(*settings)
}

func hasNodes(w *world) bool     { return len(w.nodes()) > 0 }
func hasBalancers(w *world) bool { return len(w.servingServices()) > 0 }
func hasRoutes(w *world) bool    { return len(w.ownRoutes()) > 0 }

var mistakes = []mistake{
	{"local-zone", hasNodes, func(s *settings) { s.conf.Zone = otherZone }},
	{"project-id", hasNodes, func(s *settings) {
		if s.conf.Project = otherProject; s.conf.NetworkProject == project {
			s.conf.NetworkProject = otherProject
		}
	}},
	{"network-name", func(w *world) bool { return hasRoutes(w) || hasBalancers(w) }, func(s *settings) { s.conf.Network = otherNetwork }},
	{"node-tags", hasBalancers, func(s *settings) { s.conf.NodeTags = []string{"mistyped"} }},
	{"cluster-name", hasRoutes, func(s *settings) { s.flags = append(s.flags, "--cluster-name=mistyped") }},
}

// runWithWrongSetting is the trial of a restart with a mistake, which is corrected some minutes later.
func (w *world) runWithWrongSetting() {
	evident := slices.DeleteFunc(slices.Clone(mistakes), func(m mistake) bool { return !m.evident(w) })
	withOne(w, evident, func(m mistake) {
		w.note("the process is deployed with a wrong %s", m.setting)
		wrong := w.rightSettings()
		m.make(&wrong)
		w.ResetCounts()
		w.redeploy(wrong)
		w.pass(testbed.Refresh)
		if counts := w.GCE.Counts(); counts.Writes > 0 {
			w.T.Errorf("invariant 8: a wrong %s caused %d writes to GCE", m.setting, counts.Writes)
		}
		names := func(event testbed.Event) bool { return strings.Contains(event.Message, m.setting) }
		if events := w.Events("SettingContradicted"); !slices.ContainsFunc(events, names) {
			w.T.Errorf("invariant 9: no Warning names %s: %v", m.setting, events)
		}

		// The cluster goes on growing. Writes that do not depend on the setting may serve it.
		w.locked(func() { w.mistaken = true })
		w.ensureMachine("pool-late")
		w.addService()
		w.pass(2*time.Minute + w.slowestOperation())
		w.note("the setting is corrected")
		w.redeploy(w.rightSettings())
		w.locked(func() { w.mistaken = false })
	})
}

// checkPlace refuses a write that follows a wrong setting. It needs mu.
func (w *world) checkPlace(c call) {
	for _, wrong := range []string{"projects/" + otherProject + "/", "europe-west1", otherNetwork, "mistyped"} {
		if strings.Contains(c.URL.Path+string(c.body), wrong) {
			w.violated(8, "%s %s follows a wrong setting: %s", c.Method, c.URL.Path, c.body)
		}
	}
}

// checkNothingGoes needs mu. While a setting is wrong, the history takes nothing away.
func (w *world) checkNothingGoes(write emulator.Write) {
	if verb := path.Ext(write.Method); w.mistaken && (verb == ".delete" || strings.HasPrefix(verb, ".remove")) {
		w.violated(8, "%s of %s, under a wrong setting", write.Method, write.Path)
	}
}

// loseClusterID is the trial in which the ConfigMap is deleted while no process runs.
func (w *world) loseClusterID() {
	// Without a load balancer that uses a shared part, nothing holds the old ID and nothing needs it.
	usesSharedPart := func(s *corev1.Service) bool {
		return !w.wantsEndpointGroups(s) && (isInternal(s) || !isLocal(s))
	}
	if !slices.ContainsFunc(w.servingServices(), usesSharedPart) {
		return
	}
	w.note("the ConfigMap with the cluster ID is deleted")
	w.stopLeader()
	configMaps := w.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	w.Must(configMaps.Delete(w.T.Context(), "ingress-uid", metav1.DeleteOptions{}))
	w.ResetCounts()
	w.redeploy(w.rightSettings())
	w.pass(testbed.Refresh)
	restored, err := configMaps.Get(w.T.Context(), "ingress-uid", metav1.GetOptions{})
	w.Must(err)
	if id, writes := restored.Data["uid"], w.GCE.Counts().Writes; id != string(clusterID) || writes > 0 {
		w.T.Errorf("invariant 8: the cluster ID is now %q, after %d writes to GCE; want %q and none", id, writes, clusterID)
	}
}
