package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
)

func TestChartToleratesEveryNoScheduleTaint(t *testing.T) {
	s := newLocalScenario(t)
	release, err := s.RenderChart(s.ctx, "extraTolerations[0].key=dedicated", "extraTolerations[0].operator=Exists")
	s.must(err)
	for _, c := range []struct {
		key       string
		effect    corev1.TaintEffect
		tolerated bool
	}{
		{"node.cloudprovider.kubernetes.io/uninitialized", corev1.TaintEffectNoSchedule, true},
		{cilium.taint, corev1.TaintEffectNoSchedule, true},
		{"example.com/anything", corev1.TaintEffectNoSchedule, true},
		{corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute, true},
		{"CriticalAddonsOnly", corev1.TaintEffectNoExecute, true},
		{"dedicated", corev1.TaintEffectNoExecute, true},
		// A replica on a Node that has died must be evicted, so that another can take its place.
		{corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute, false},
	} {
		taint := &corev1.Taint{Key: c.key, Value: "true", Effect: c.effect}
		tolerates := func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Background(), taint, false) }
		if got := slices.ContainsFunc(release.Tolerations, tolerates); got != c.tolerated {
			t.Errorf("%s is tolerated: %t, want %t", taint.ToString(), got, c.tolerated)
		}
	}
}
