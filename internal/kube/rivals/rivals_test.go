package rivals

import (
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

func newTracker() (*Tracker, *record.FakeRecorder) {
	events := record.NewFakeRecorder(10)
	return NewTracker(controllers.Env{Events: events, Log: zap.NewNop()}, "test"), events
}

func write(field, value string) Write {
	return Write{Object: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "1"}}, Field: field, Value: value}
}

// repair writes as soon as it may, and returns each wait.
func repair(tracker *Tracker, w Write, times int) (waits []time.Duration) {
	for range times {
		delay := tracker.Wait(w)
		time.Sleep(delay)
		tracker.Wrote(w)
		waits = append(waits, delay)
	}
	return waits
}

func TestRepeatedRepairsBackOffAndWarnOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker, events := newTracker()
		const s = time.Second
		want := []time.Duration{0, 0, 0, 0, 5 * s, 10 * s, 20 * s, 40 * s, 80 * s, 160 * s, 300 * s, 300 * s}
		if got := repair(tracker, write("ip", "x"), len(want)); !slices.Equal(got, want) {
			t.Errorf("waits %v, want %v", got, want)
		}
		if len(events.Events) != 1 {
			t.Errorf("%d Events, want one", len(events.Events))
		}
		if got := testutil.ToFloat64(tracker.contested); got != 9 {
			t.Errorf("%v contested writes, want 9", got)
		}
	})
}

func TestOnlyTheContestedValueWaitsAndOnlyWhileItIsContested(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker, _ := newTracker()
		repair(tracker, write("ip", "x"), 12)
		for _, other := range []Write{write("ip", "y"), write("labels", "x")} {
			if got := tracker.Wait(other); got != 0 {
				t.Errorf("%s=%s waits %s", other.Field, other.Value, got)
			}
		}
		time.Sleep(forgetAfter)
		if got := repair(tracker, write("ip", "x"), 3); slices.Max(got) != 0 {
			t.Errorf("waits after a quiet time: %v", got)
		}
	})
}

func TestOurOwnChangesAreNoRival(t *testing.T) {
	tracker, events := newTracker()
	for i := range 10 {
		tracker.Wrote(write("ip", strconv.Itoa(i%2)))
	}
	if len(events.Events) > 0 {
		t.Errorf("Event %q", <-events.Events)
	}
}
