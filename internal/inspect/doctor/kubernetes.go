package doctor

import (
	"context"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/clusterid"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/ingressgce"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// cluster is what the checks need of Kubernetes.
type cluster struct {
	nodes    []*corev1.Node
	services []*corev1.Service
	groups   []v1alpha1.NodeGroupSpec
	// id is nil if there is none, or if we may not read it.
	id *names.ClusterID
}

func (e *checker) checkKubernetes(ctx context.Context) {
	c := e.check("kubernetes")
	kube, err := e.Connect()
	if !c.passed(err, "Give --kubeconfig or $KUBECONFIG the path of a valid kubeconfig, and check --context.") {
		return
	}
	user, err := whoAmI(ctx, kube)
	if !c.passed(err, "Check the server's address, its certificate and the credentials in the kubeconfig.") {
		return
	}
	c.ok("%s answers, and knows us as %s.", kube.Host, user)
	if e.checkRights(ctx, kube) {
		read, err := e.readCluster(ctx, kube)
		if c.passed(err, "Check the API server's health, or raise --timeout.") {
			e.cluster = read
			e.checkIngressGCE(ctx, kube)
		}
	}
}

// checkIngressGCE is for when we build its load balancers. checkRights has named any right that this lacks.
func (e *checker) checkIngressGCE(ctx context.Context, kube Kube) {
	if !e.BackendServices {
		return
	}
	c := e.check("kubernetes")
	uid, err := ingressgce.ClusterUID(ctx, kube)
	if c.passed(err, "Let the account get that namespace. Until then --lb-backend-services has no effect.") {
		e.Settings.Ownership.ClusterUID = uid
	}
	if lease, _ := ingressgce.HeldLease(ctx, kube); lease != "" {
		c.add(Warning, "ingress-gce is running, going by the Lease "+lease+".",
			"Stop its L4 and NEG controllers before starting with --lb-backend-services, or both will write to its load balancers.")
	}
}

func whoAmI(ctx context.Context, kube Kube) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, ReachTimeout)
	defer cancel()
	review, err := kube.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return review.Status.UserInfo.Username, nil
}

func (e *checker) readCluster(ctx context.Context, kube Kube) (c *cluster, err error) {
	c = &cluster{}
	if c.nodes, err = listAll[*corev1.Node](ctx, kube.CoreV1().Nodes().List); err != nil {
		return nil, err
	}
	c.nodes = slices.DeleteFunc(c.nodes, func(node *corev1.Node) bool { return !nodevm.Managed(node) })
	if e.LoadBalancers {
		if c.services, err = listAll[*corev1.Service](ctx, kube.CoreV1().Services(metav1.NamespaceAll).List); err != nil {
			return nil, err
		}
		// With --use-service-account-credentials, this right is another account's.
		c.id, err = clusterid.Read(ctx, kube)
		if apierrors.IsForbidden(err) {
			err = nil
		} else if err != nil {
			return nil, err
		}
	}
	if e.NodeGroups {
		c.groups, err = readGroups(ctx, kube)
	}
	return c, err
}

func readGroups(ctx context.Context, kube Kube) (specs []v1alpha1.NodeGroupSpec, err error) {
	objects, err := listAll[*unstructured.Unstructured](ctx, kube.Dynamic.Resource(v1alpha1.NodeGroups).List)
	if apierrors.IsNotFound(err) {
		return nil, nil // The CRD is optional.
	}
	for _, object := range objects {
		var group v1alpha1.NodeGroup
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &group); err != nil {
			return nil, err
		}
		specs = append(specs, group.Spec)
	}
	return specs, err
}

func listAll[T, L runtime.Object](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error),
) (items []T, err error) {
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) { return list(ctx, opts) })
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		items = append(items, object.(T))
		return nil
	})
	return items, err
}
