package nodes

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
)

// permitted returns what may be done to a Node. One without a providerID is looked for in the
// configured project and region, so a mistake there would bind it to a namesake or delete it.
func (c *Controller) permitted(node *corev1.Node) (Options, error) {
	opts := c.opts
	if node.Spec.ProviderID != "" {
		return opts, nil
	}
	switch err := c.gate.Confirm(node.Name, settings.Project, settings.Region); {
	case errors.Is(err, settings.ErrUnconfirmed):
		// Until some Node's VM has been found there, a VM that is missing proves nothing.
		opts.Lifecycle = false
		return opts, nil
	case settings.IsContradiction(err):
		c.warnings.Set(node.Name, node, warnings.Warning{Reason: settings.Reason, Message: err.Error()})
		return opts, runner.ErrWaiting
	default:
		return opts, err
	}
}
