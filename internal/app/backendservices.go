package app

import (
	"context"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/ingressgce"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// backendServices is --lb-backend-services. It takes effect once the cluster's UID has been read.
type backendServices struct {
	enabled bool
	uid     names.ClusterUID
}

func (o *options) buildsBackendServices() bool {
	return o.backendServices.enabled && o.controllers.has(serviceController)
}

func (o *options) readClusterUID(ctx context.Context, kube kubernetes.Interface) (err error) {
	if o.buildsBackendServices() {
		o.backendServices.uid, err = ingressgce.ClusterUID(ctx, kube)
	}
	return err
}

// awaitClusterUID goes on without the UID if RBAC denies it, since everything else must keep working.
func (p *process) awaitClusterUID(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(ctx context.Context) (done bool, _ error) {
		switch err := p.options.readClusterUID(ctx, p.kube.controllers); {
		case apierrors.IsForbidden(err):
			p.log.Error("--lb-backend-services has no effect for lack of an RBAC rule. Add it and restart", zap.Error(err))
		case err != nil:
			p.log.Warn("Reading the cluster's UID failed; will retry", zap.Error(err))
			return false, nil
		}
		return true, nil
	})
}
