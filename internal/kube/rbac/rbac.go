// Package rbac asks the API server what the caller may do.
package rbac

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Rule is an RBAC rule on one resource.
type Rule struct {
	Group, Resource string
	// Verbs are separated by spaces.
	Verbs string
	// Namespace and Name narrow the rule, if set.
	Namespace, Name string
}

// Allow returns a rule for the whole cluster.
func Allow(group, resource, verbs string) Rule {
	return Rule{Group: group, Resource: resource, Verbs: verbs}
}

// In narrows a rule to a namespace, and to one object unless name is empty.
func (r Rule) In(namespace, name string) Rule {
	r.Namespace, r.Name = namespace, name
	return r
}

// String spells the rule as it goes into a Role or a ClusterRole.
func (r Rule) String() string {
	names := ""
	if r.Name != "" {
		names = fmt.Sprintf(" resourceNames: [%q],", r.Name)
	}
	return fmt.Sprintf("{apiGroups: [%q], resources: [%s],%s verbs: [%s]}", r.Group, r.Resource, names, strings.ReplaceAll(r.Verbs, " ", ", "))
}

// Missing returns the rules that have a verb that the caller may not use.
func Missing(ctx context.Context, kube kubernetes.Interface, rules []Rule) ([]Rule, error) {
	var missing []Rule
	for _, r := range rules {
		allowed, err := r.allowed(ctx, kube)
		if err != nil {
			return nil, err
		}
		if !allowed {
			missing = append(missing, r)
		}
	}
	return missing, nil
}

func (r Rule) allowed(ctx context.Context, kube kubernetes.Interface) (bool, error) {
	resource, subresource, _ := strings.Cut(r.Resource, "/")
	for verb := range strings.FieldsSeq(r.Verbs) {
		question := authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Group: r.Group, Resource: resource, Subresource: subresource, Verb: verb, Namespace: r.Namespace, Name: r.Name,
		}}
		review, err := kube.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{Spec: question}, metav1.CreateOptions{})
		if err != nil || !review.Status.Allowed {
			return false, err
		}
	}
	return true, nil
}
