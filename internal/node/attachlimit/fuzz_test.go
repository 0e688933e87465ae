package attachlimit

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func FuzzLimitAnnotations(f *testing.F) {
	for _, own := range []string{"", "16", " 'Auto'\r\n", "0", "-1", "1001", "1e3", "sixteen"} {
		f.Add(own, "31")
	}
	f.Add("auto", "-1")
	f.Fuzz(func(t *testing.T, own, published string) {
		node := &corev1.Node{}
		node.Annotations = map[string]string{Annotation: own, PublishedAnnotation: published}
		if limit, limited := Auto.InForce(node); limited != (limit > 0) || limit < 0 {
			t.Errorf("the limit is %d, and limited is %t", limit, limited)
		}
		setting, err := None.For(node)
		if err != nil {
			if setting != Published(node) {
				t.Errorf("a typo changed the limit from %d to %d", Published(node), setting)
			}
			return
		}
		var again Setting
		if err := again.Set(setting.String()); err != nil || again != setting {
			t.Errorf("%d was read back as %d, %v", setting, again, err)
		}
	})
}
