package simulation

import (
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	cloudproviderapi "k8s.io/cloud-provider/api"
)

// nodes returns the cluster's own Nodes, by name.
func (w *world) nodes() (own []*corev1.Node) {
	list, err := w.Kube.CoreV1().Nodes().List(w.T.Context(), metav1.ListOptions{})
	w.Must(err)
	for i, node := range list.Items {
		if node.Name != foreignName {
			own = append(own, &list.Items[i])
		}
	}
	slices.SortFunc(own, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	return own
}

// editNode lets the controllers come to rest first, so that it meets no conflict. The Node may have gone.
func (w *world) editNode(name string, edit func(*corev1.Node)) {
	if w.Pass(0); w.Node(name) != nil {
		w.EditNode(name, edit)
	}
}

// vm returns nil if there is none.
func (w *world) vm(name string) *compute.Instance {
	if m := w.machines[name]; m != nil {
		return w.GCE.Instances.Get(m.zone, name)
	}
	return nil
}

func providerID(name, zone string) string {
	return "gce://" + project + "/" + zone + "/" + name
}

func (w *world) boundToNamesake(node *corev1.Node) bool {
	return node.Spec.ProviderID != "" && node.Spec.ProviderID != providerID(node.Name, w.machines[node.Name].zone)
}

// nodeIPOf returns the kubelet's --node-ip, or "".
func nodeIPOf(node *corev1.Node) string {
	return node.Annotations[cloudproviderapi.AnnotationAlphaProvidedIPAddr]
}

func (w *world) isHost(node *corev1.Node) bool {
	return node != nil && !isExcluded(node) && w.vm(node.Name) != nil
}

// hosts returns the names of the hosts in a zone, or for "" in all.
func (w *world) hosts(zone string) (names []string) {
	for _, node := range w.nodes() {
		if w.isHost(node) && (zone == "" || zone == w.machines[node.Name].zone) {
			names = append(names, node.Name)
		}
	}
	return names
}

func (w *world) hostTags() []string {
	if w.fixedTags {
		return []string{fixedTag}
	}
	tags := sets.New[string]()
	for _, name := range w.hosts("") {
		tag, _, _ := strings.Cut(name, "-")
		tags.Insert(tag)
	}
	return sets.List(tags.Delete("bare"))
}

func isExcluded(node *corev1.Node) bool {
	return node.Labels[corev1.LabelNodeExcludeBalancers] == "true"
}

func isReady(node *corev1.Node) bool {
	return conditionOf(node, corev1.NodeReady).Status == corev1.ConditionTrue
}

func isInitialized(node *corev1.Node) bool {
	return !hasTaint(node, cloudproviderapi.TaintExternalCloudProvider)
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func conditionOf(node *corev1.Node, kind corev1.NodeConditionType) *corev1.NodeCondition {
	if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind }); i >= 0 {
		return &node.Status.Conditions[i]
	}
	return &corev1.NodeCondition{}
}
