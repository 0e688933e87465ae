package doctor

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

func TestTheSubscriptionIsChecked(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"can be pulled":      func(*world) {},
		"Resource not found": func(w *world) { w.Subscription += "-typo" },
		"roles/pubsub.subscriber": func(w *world) {
			w.gce.Inject(emulator.Fault{Method: "subscriptions.*", Status: http.StatusForbidden})
		},
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			w.Subscription = w.gce.Config().Subscription()
			w.gce.Publish([]byte("kept"))
			spoil(w)
			report, text := w.examine()
			warned := report.Count(Warning) == 1
			if !strings.Contains(text, want) || warned == (want == "can be pulled") || w.gce.Unacknowledged() != 1 {
				t.Errorf("%d messages are left, and the report is:\n%s", w.gce.Unacknowledged(), text)
			}
		})
	}
}
