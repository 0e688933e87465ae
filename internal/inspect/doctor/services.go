package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
)

// checkServices lists the Services whose conditions say that something is wrong or held back, and those that no controller serves.
func (e *checker) checkServices() {
	owner := e.Settings.Ownership
	if e.conf != nil {
		owner = e.Settings.With(e.conf).Ownership
	}
	var unhealthy []string
	for _, service := range e.cluster.services {
		if e.LoadBalancers && owner.AwaitsIngressGCE(service) {
			problem := model.Unclaimed()
			unhealthy = append(unhealthy, fmt.Sprintf("%s: %s: %s", names.Key(service), problem.Reason, problem.Message))
			continue
		}
		condition, ready := model.Degraded(service), model.Ready(service)
		if ready.Status == metav1.ConditionTrue {
			continue // Its Degraded condition is only a notice, such as that of every internal Service in a large cluster.
		}
		if ready.Status == metav1.ConditionFalse && !model.InProgress(ready.Reason) {
			condition = cmp.Or(condition, ready)
		}
		if first, _, _ := strings.Cut(condition.Message, "\n"); condition.Reason != "" {
			unhealthy = append(unhealthy, fmt.Sprintf("%s: %s: %.200s", names.Key(service), condition.Reason, first))
		}
	}
	if len(unhealthy) == 0 {
		e.check("services").ok("No Service's conditions show a problem.")
		return
	}
	slices.Sort(unhealthy)
	e.check("services").add(Warning, "There is a problem, or a change that is held back, with "+prose.Count(len(unhealthy), "Service")+".",
		"Run `reconciler explain service/NAME --namespace NAMESPACE` for each:", unhealthy...)
}
