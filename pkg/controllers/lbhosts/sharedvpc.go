package lbhosts

import (
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
)

// deniedRetry is how often we see whether the host project has granted the permission.
const deniedRetry = time.Hour

// askAdministrator replaces the commands that an item needs the host project's administrator to run.
func (c *Controller) askAdministrator(it item, service *corev1.Service, commands []string) {
	source := it.String() + " on the shared VPC"
	if len(commands) == 0 {
		c.denied.retry(it)
		c.warnings.Clear(it)
		c.hosts.Problems.Set(source, hosts.Problem{})
		return
	}
	const reason = reasons.LoadBalancerManualChange
	message := "A firewall change needs an administrator of the shared VPC: `" + strings.Join(commands, "; ") + "`"
	c.warnings.Set(it, service, warnings.Warning{Reason: reason, Message: message})
	c.hosts.Problems.Set(source, it.problem(reason, message))
}

// denials remembers when the host project refused each item's commands.
type denials struct {
	mu     sync.Mutex
	byItem map[item]map[string]time.Time
}

func newDenials() *denials { return &denials{byItem: map[item]map[string]time.Time{}} }

func (d *denials) add(it item, command string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byItem[it] == nil {
		d.byItem[it] = map[string]time.Time{}
	}
	d.byItem[it][command] = time.Now()
}

func (d *denials) untilRetry(it item, command string) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return time.Until(d.byItem[it][command].Add(deniedRetry))
}

// retry lets the items try their commands again at once.
func (d *denials) retry(items ...item) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, it := range items {
		delete(d.byItem, it)
	}
}
