package doctor

import (
	"context"
	"fmt"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// checkSubscription finds no more than a Warning, since the controllers poll if they get no events.
func (e *checker) checkSubscription(ctx context.Context) {
	if e.Subscription == "" {
		return
	}
	c := e.check("events")
	ctx, cancel := context.WithTimeout(ctx, ReachTimeout)
	defer cancel()
	if err := e.client.CheckSubscription(ctx, e.Subscription); err != nil {
		c.add(Warning, fmt.Sprintf("No audit entries can be taken from %s: %s.", e.Subscription, explain(err)),
			"Make it a pull subscription to the log sink's topic, and grant "+gce.ConsumePermission+" on it, as roles/pubsub.subscriber does. "+
				"A VM also needs the pubsub or cloud-platform access scope.")
		return
	}
	c.ok("%s can be pulled. Whether the log sink fills it shows in the metric gce_reconciler_events_flowing.", e.Subscription)
}
