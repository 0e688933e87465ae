package lbhosts

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/gcloud"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// deniedRetry is how often we see whether the host project has granted the permission.
const deniedRetry = time.Hour

// askAdministrator hands a change that the host project forbids us to its owner, once.
func (c *Controller) askAdministrator(owner ruleOwner, rule gce.Key, tags []string) {
	if _, asked := c.denied.last(rule, tags); !asked {
		c.env.Events.Eventf(owner.service, corev1.EventTypeNormal, "LoadBalancerManualChange",
			"A firewall change needs an administrator of the shared VPC: `%s`", gcloud.SetFirewallTags(rule, tags))
	}
	c.denied.add(rule, tags)
	c.queue.WakeAfter(owner.item, deniedRetry)
}

// denials remembers the last forbidden change to each firewall rule.
type denials struct{ recent *utilcache.Expiring }

type denial struct {
	tags []string
	at   time.Time
}

func newDenials() *denials { return &denials{utilcache.NewExpiring()} }

// add outlasts the retry that renews it, so only a rule that is gone expires.
func (d *denials) add(rule gce.Key, tags []string) {
	d.recent.Set(rule, denial{tags, time.Now()}, 2*deniedRetry)
}

func (d *denials) forget(rule gce.Key) { d.recent.Delete(rule) }

func (d *denials) last(rule gce.Key, tags []string) (at time.Time, found bool) {
	value, _ := d.recent.Get(rule)
	last, found := value.(denial)
	return last.at, found && slices.Equal(last.tags, tags)
}

func (d *denials) untilRetry(rule gce.Key, tags []string) time.Duration {
	if at, found := d.last(rule, tags); found {
		return time.Until(at.Add(deniedRetry))
	}
	return 0
}
