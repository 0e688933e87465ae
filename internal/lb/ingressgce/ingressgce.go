// Package ingressgce reads from Kubernetes what it takes to stand in for ingress-gce's L4 controllers.
package ingressgce

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// heldFor is how long after its last renewal a Lease counts as held. ingress-gce renews
// every few seconds, so this is mostly an allowance for the difference between two clocks.
const heldFor = time.Minute

// ClusterUID returns the UID that ingress-gce's names are made from.
func ClusterUID(ctx context.Context, kube kubernetes.Interface) (names.ClusterUID, error) {
	namespace, err := kube.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("reading the namespace kube-system, whose UID names the load balancers of --lb-backend-services: %w", err)
	}
	return names.ClusterUID(namespace.UID), nil
}

// Leases names those in kube-system under which ingress-gce runs its L4 controllers, unless its flags name another.
func Leases() []string { return []string{"l4-lb-controller-gce-lock", "ingress-gce-lock"} }

// HeldLease returns the namespace and name of one of the Leases that is being renewed, or "".
func HeldLease(ctx context.Context, kube kubernetes.Interface) (string, error) {
	for _, name := range Leases() {
		lease, err := kube.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			return "", err
		case lease.Spec.HolderIdentity != nil && *lease.Spec.HolderIdentity != "" &&
			lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < heldFor:
			return metav1.NamespaceSystem + "/" + name, nil
		}
	}
	return "", nil
}
