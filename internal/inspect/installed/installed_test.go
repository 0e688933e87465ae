package installed_test

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/yaml"

	"github.com/gce-reconciler/gce-reconciler/internal/inspect/installed"
)

// read installs a DaemonSet with the Pod spec, beside a ConfigMap and a Secret.
func read(t *testing.T, pod string) (*installed.Workload, error) {
	t.Helper()
	meta := metav1.ObjectMeta{Namespace: "kube-system", Name: "ccm"}
	daemonSet := &appsv1.DaemonSet{ObjectMeta: meta}
	if err := yaml.UnmarshalStrict([]byte(pod), &daemonSet.Spec.Template.Spec); err != nil {
		t.Fatal(err)
	}
	kube := fake.NewClientset(daemonSet,
		&corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"gce.conf": "from the ConfigMap"}},
		&corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"config": []byte("from the Secret")}})
	return installed.Read(t.Context(), kube, "DS/ccm")
}

func TestTheFlagsAreFoundBehindWhateverLaunchesTheController(t *testing.T) {
	for _, containers := range []string{
		`{args: [--cloud-provider=gce]}`,
		`{command: [/usr/local/bin/cloud-controller-manager], args: [--cloud-provider=gce]}`,
		`{command: [/go-runner, --log-file=/var/log/cloud-controller-manager, /cloud-controller-manager, --cloud-provider=gce]}`,
		`{args: [--cloud-provider=$(CLOUD)], env: [{name: CLOUD, value: gce}]}`,
		`{args: [--upstream=localhost]}, {args: [--cloud-provider=gce]}`,
	} {
		workload, err := read(t, "containers: ["+containers+"]")
		if err != nil || !slices.Equal(workload.Args, []string{"--cloud-provider=gce"}) {
			t.Errorf("%s gives %v, %v", containers, workload, err)
		}
	}
	_, err := read(t, `containers: [{command: [sh, -c, "exec ccm --cloud-provider=gce"]}]`)
	if err == nil || !strings.Contains(err.Error(), "shell script") {
		t.Errorf("a script gives %v", err)
	}
}

func TestAFileIsFollowedToItsSource(t *testing.T) {
	for _, test := range []struct{ mount, volume, want string }{
		{"mountPath: /etc/gce/", "configMap: {name: ccm}", "from the ConfigMap"},
		{"mountPath: /etc/gce/gce.conf, subPath: config", "secret: {secretName: ccm}", "from the Secret"},
		{"mountPath: /etc", "projected: {sources: [{secret: {name: ccm, items: [{key: config, path: gce/gce.conf}]}}]}", "from the Secret"},
		{"mountPath: /etc/gce", "hostPath: {path: /etc/gce}", "copy the file from a Node"},
		{"mountPath: /etc/g", "configMap: {name: ccm}", "copy the file from a Node"},
	} {
		workload, err := read(t, "{containers: [{volumeMounts: [{name: v, "+test.mount+"}]}], volumes: [{name: v, "+test.volume+"}]}")
		if err != nil {
			t.Fatal(err)
		}
		text, err := workload.ReadFile(t.Context(), "/etc/gce/gce.conf")
		if err != nil {
			text = []byte(err.Error())
		}
		if !strings.Contains(string(text), test.want) {
			t.Errorf("%s at %s gives %q, want %q", test.volume, test.mount, text, test.want)
		}
	}
}
