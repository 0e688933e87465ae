package runner_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
)

func at(version string) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{UID: "uid", ResourceVersion: version}
}

func TestLatestStandsInForAnObjectThatLacksOurWrite(t *testing.T) {
	for name, test := range map[string]struct {
		cached *metav1.ObjectMeta
		want   string
	}{
		"before both writes":     {at("8"), "12"},
		"between them":           {at("9"), "12"},
		"another writer's":       {at("11"), "12"},
		"our last write":         {at("12"), "12"},
		"a later write":          {at("13"), "13"},
		"after etcd is restored": {at("3"), "3"},
		"another object":         {&metav1.ObjectMeta{UID: "other", ResourceVersion: "9"}, "9"},
	} {
		var writes runner.OwnWrites[*metav1.ObjectMeta]
		writes.Wrote(at("8"), at("9"))
		writes.Wrote(at("9"), at("12"))
		if got := writes.Latest(test.cached).ResourceVersion; got != test.want {
			t.Errorf("%s: version %s, want %s", name, got, test.want)
		}
	}
}

func TestAWriteIsNotKeptLongerThanNeeded(t *testing.T) {
	for name, end := range map[string]func(*runner.OwnWrites[*metav1.ObjectMeta]){
		"the informer has caught up": func(w *runner.OwnWrites[*metav1.ObjectMeta]) { w.Latest(at("9")) },
		"the object is gone":         func(w *runner.OwnWrites[*metav1.ObjectMeta]) { w.Forget("uid") },
	} {
		var writes runner.OwnWrites[*metav1.ObjectMeta]
		writes.Wrote(at("8"), at("9"))
		end(&writes)
		if got := writes.Latest(at("8")).ResourceVersion; got != "8" {
			t.Errorf("%s: version %s, want 8", name, got)
		}
	}
}

func TestAWriteThatChangedNothingIsNotWaitedFor(t *testing.T) {
	var writes runner.OwnWrites[*metav1.ObjectMeta]
	cached := at("8")
	writes.Wrote(cached, at("8"))
	if got := writes.Latest(cached); got != cached {
		t.Errorf("got the copy at %p, want the informer's at %p", got, cached)
	}
}
