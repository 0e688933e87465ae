package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
)

func service(metadata, spec string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {name: web, %s}\nspec: {%s}\n", metadata, spec)
}

const port80, port443 = "type: LoadBalancer, ports: [{port: 80, protocol: TCP}]", "type: LoadBalancer, ports: [{port: 443}]"

func (w world) planOf(manifests string) *plan.Plan {
	w.T.Helper()
	var err error
	w.manifests, err = plan.ReadManifests([]string{"-"}, strings.NewReader(manifests), "default")
	w.Must(err)
	return w.plan()
}

func (w world) serveWeb() {
	w.AddIncumbentNodes()
	w.addService("web", corev1.ProtocolTCP, nil)
	w.converge()
}

func TestAPlanOfManifestsMarksWhatDisrupts(t *testing.T) {
	run(t, func(w world) {
		w.serveWeb()
		for name, test := range map[string]struct {
			manifest              string
			changes, stops, moves bool
		}{
			"the same":            {service("", port80), false, false, false},
			"another kind":        {"{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}", false, false, false},
			"fewer sources":       {service("", port80+", loadBalancerSourceRanges: [10.0.0.0/8]"), true, false, false},
			"another namespace":   {service("namespace: shop", port443), true, false, false},
			"another port":        {service("", port443), true, true, false},
			"while paused":        {service(`annotations: {gce-reconciler.dev/paused: "true"}`, port443), false, true, false},
			"paused, a port more": {service(`annotations: {gce-reconciler.dev/paused: "true"}`, "ports: [{port: 80}, {port: 443}]"), false, false, false},
			"paused, withdrawn":   {service(`annotations: {gce-reconciler.dev/paused: "true"}`, "type: ClusterIP"), false, true, false},
			"refused":             {service("", "ports: [{port: 80, protocol: SCTP}]"), false, true, false},
			"made internal":       {service("annotations: {networking.gke.io/load-balancer-type: Internal}", port80), true, true, true},
			"withdrawn":           {service("", "type: ClusterIP, ports: [{port: 80}]"), true, true, true},
		} {
			made := w.planOf(test.manifest)
			stopped, moved := made.Disrupted()
			expect(w, name+": changes GCE, stops traffic, changes an IP",
				[]bool{len(changed(made, plan.GCE)) > 0, len(stopped) > 0, len(moved) > 0}, []bool{test.changes, test.stops, test.moves})
		}
	})
}

func TestWhatTheLastManifestHadAndThisOneLacksIsRemoved(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentNodes()
		w.addService("web", corev1.ProtocolTCP, map[string]string{
			"networking.gke.io/load-balancer-type": "Internal",
			corev1.LastAppliedConfigAnnotation:     `{"metadata":{"annotations":{"networking.gke.io/load-balancer-type":"Internal"}}}`,
		})
		w.converge()
		w.expectText(w.planOf(service("", port80)), "[CHANGES IP]", "targetPools")
	})
}

func TestAManifestMayBeSavedInAnyUsualWay(t *testing.T) {
	clean := service("", port443)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	run(t, func(w world) {
		w.serveWeb()
		want := changed(w.planOf(clean), plan.GCE)
		for name, text := range map[string]string{
			"BOM and CRLF":    "\ufeff" + strings.ReplaceAll("---\n"+clean+"---\n", "\n", "\r\n"),
			"UTF-16":          utf16,
			"empty documents": "\n\n---\n# Source: chart\n---\n" + clean + "\n---\n",
			"the later wins":  service("", port80) + "---\n" + clean,
			"a JSON list": `{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"Service",` +
				`"metadata":{"name":"web","uid":"other"},"spec":{"type":"LoadBalancer","ports":[{"port":443}]},"status":{}}]}`,
		} {
			expect(w, name, changed(w.planOf(text), plan.GCE), want)
		}
	})
}

func TestABadManifestIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":                                                 "holds no object",
		"password: hunter2\n":                                         "not a Kubernetes object",
		service("", "type: loadbalancer"):                             "spec.type",
		service("", "prots: []"):                                      "prots",
		service("", "ports: [{port: 0}]"):                             "from 1 to 65535",
		service("", port80) + "---\na: [":                             "document 2",
		strings.Replace(service("", port80), "Service", "service", 1): "kind: Service",
		strings.Repeat("#", 32<<20+1):                                 "32 MiB",
	} {
		_, err := plan.ReadManifests([]string{"-"}, strings.NewReader(text), "default")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q gives %v, want %q", text, err, want)
		}
	}
}

func TestARefusedOrMisplacedServiceIsNamed(t *testing.T) {
	run(t, func(w world) {
		w.serveWeb()
		expect(w, "refused", w.planOf(service("", port80+", loadBalancerIP: 198.18.200.1")).Refused, []string{"default/web"})
		w.expectText(w.planOf(service("namespace: shop", port80)), "Service shop/web is new", "The namespace default has one")
	})
}

func TestWhatHelmWouldRemoveIsRemovedDespiteKubectlsOlderNotes(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentNodes()
		w.addService("web", corev1.ProtocolTCP, internal)
		w.converge()
		expect(w, "what an empty annotations key changes", changed(w.planOf(service("annotations: null", port80)), plan.GCE), nil)

		w.editWeb(func(s *corev1.Service) {
			s.Annotations[corev1.LastAppliedConfigAnnotation] = `{"spec":{"type":"LoadBalancer"}}`
			s.ManagedFields = []metav1.ManagedFieldsEntry{{
				Manager: "helm", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1", FieldsType: "FieldsV1",
				FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:networking.gke.io/load-balancer-type":{}}}}`),
			}}
		})
		w.expectText(w.planOf(service("", port80)), "[CHANGES IP]")
	})
}
