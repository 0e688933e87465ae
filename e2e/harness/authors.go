package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/tools/clientcmd"
)

// AuthoredWrite is a write with when it reached the API server, and from whom.
type AuthoredWrite struct {
	Request
	Received time.Time
	Author   *Replica
}

// AuthoredWrites is like [Env.APIWrites], but includes the Lease's. It knows a
// replica by its token, so it fails with --use-service-account-credentials.
func (e *Env) AuthoredWrites(ctx context.Context) ([]AuthoredWrite, error) {
	authors := map[string]*Replica{}
	for _, replica := range e.replicas {
		id, err := e.credentialID(ctx, replica)
		if err != nil {
			return nil, err
		}
		authors[id] = replica
	}
	events, err := e.auditEvents()
	if err != nil {
		return nil, err
	}
	var writes []AuthoredWrite
	for _, event := range events {
		write := AuthoredWrite{requestOf(event), event.RequestReceivedTimestamp.Time, authors[credentialIDOf(event.User)]}
		if write.Author == nil {
			return nil, fmt.Errorf("no replica's token made the request %v", write.Request)
		}
		if write.changesCluster() || (write.Resource == "leases" && slices.Contains([]string{"create", "update"}, write.Verb)) {
			writes = append(writes, write)
		}
	}
	return writes, nil
}

func (e *Env) credentialID(ctx context.Context, replica *Replica) (string, error) {
	config, err := clientcmd.BuildConfigFromFlags("", besideLog(replica.Log, ".kubeconfig"))
	if err != nil {
		return "", err
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: config.BearerToken}}
	if review, err = e.Kube.AuthenticationV1().TokenReviews().Create(ctx, review, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	return credentialIDOf(review.Status.User), nil
}

func credentialIDOf(who authenticationv1.UserInfo) string {
	return strings.Join(who.Extra[user.CredentialIDKey], ",")
}
