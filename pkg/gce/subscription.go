package gce

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/api/pubsub/v1"
)

const (
	// ConsumePermission is all that PullChanges needs, on the subscription.
	ConsumePermission = "pubsub.subscriptions.consume"

	// pullTimeout outlasts the minute and a half for which Pub/Sub may hold a pull open.
	pullTimeout = 2 * time.Minute
	// messagesPerPull keeps the acknowledgement within Pub/Sub's 512 KB.
	messagesPerPull = 1000
)

// The rules for the ID are Pub/Sub's, less "%" and "+", which a URL would read otherwise.
var subscriptionPattern = regexp.MustCompile(`^projects/([^/]+)/subscriptions/[A-Za-z][-A-Za-z0-9_.~]{2,254}$`)

// ValidSubscription reports whether this has the form projects/PROJECT/subscriptions/ID.
func ValidSubscription(name string) bool {
	match := subscriptionPattern.FindStringSubmatch(name)
	return match != nil && ValidProject(match[1])
}

// subscriptions is the REST client. Google now recommends one that streams over gRPC, which would add much to the binary.
type subscriptions = pubsub.ProjectsSubscriptionsService

func newSubscriptions(ctx context.Context, opts Options, authorized *http.Client) (*subscriptions, error) {
	client, endpoint := authorized, siblingEndpoint(opts.Endpoint, "pubsub")
	if opts.PubSubEmulatorHost != "" {
		// The connection is not encrypted, so it gets no token.
		client, endpoint = &http.Client{}, "http://"+opts.PubSubEmulatorHost+"/"
	}
	service, err := pubsub.NewService(ctx, option.WithHTTPClient(withBoundedReplies(client)),
		option.WithEndpoint(endpoint), option.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, fmt.Errorf("creating the Pub/Sub client: %w", err)
	}
	service.UserAgent = opts.UserAgent
	return service.Projects.Subscriptions, nil
}

// PullChanges waits for audit entries on a Pub/Sub subscription, and passes each change to onChange. It returns
// the number of messages, which may be none. It acknowledges them all, those that it cannot read too.
func (c *Client) PullChanges(ctx context.Context, subscription string, onChange func(Change)) (messages int, err error) {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	reply, err := c.subscriptions.Pull(subscription, &pubsub.PullRequest{MaxMessages: messagesPerPull}).Context(ctx).Do()
	// Pub/Sub may end a pull that found nothing in this way. A proxy's 504 has no such status.
	if refusal, found := errors.AsType[*googleapi.Error](err); found && strings.Contains(refusal.Body, "DEADLINE_EXCEEDED") {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("pulling from %s: %w", subscription, classify(err))
	}
	var received []string
	for _, message := range reply.ReceivedMessages {
		received = append(received, orZero(message).AckId)
		change, valid := c.parseChange(orZero(orZero(message).Message).Data)
		if valid && change.Kind == KindEndpointGroup && !change.Own {
			c.knownEndpoints.invalidateIfKnown(change.Key)
		}
		if valid {
			onChange(change)
		}
	}
	if len(received) == 0 {
		return 0, nil
	}
	if _, err := c.subscriptions.Acknowledge(subscription, &pubsub.AcknowledgeRequest{AckIds: received}).Context(ctx).Do(); err != nil {
		return len(received), fmt.Errorf("acknowledging messages of %s: %w", subscription, classify(err))
	}
	return len(received), nil
}

// CheckSubscription returns why PullChanges would get nothing from a subscription, or nil. It takes no message.
func (c *Client) CheckSubscription(ctx context.Context, name string) error {
	test := &pubsub.TestIamPermissionsRequest{Permissions: []string{ConsumePermission}}
	switch granted, err := c.subscriptions.TestIamPermissions(name, test).Context(ctx).Do(); {
	case httpStatus(err) == http.StatusNotImplemented: // Google's Pub/Sub emulator has no IAM.
	case err != nil:
		return classify(err)
	case !slices.Contains(granted.Permissions, ConsumePermission):
		return &failure{ErrForbidden, "it does not exist, or the account lacks " + ConsumePermission + " on it"}
	}
	switch subscription, err := c.subscriptions.Get(name).Context(ctx).Do(); {
	case httpStatus(err) == http.StatusForbidden:
		return nil // A subscriber's role does not allow this, and need not.
	case err != nil:
		return classify(err)
	case orZero(subscription.PushConfig).PushEndpoint != "":
		return &failure{ErrInvalid, "it pushes its messages, so they cannot be pulled"}
	case subscription.Detached || subscription.Topic == "_deleted-topic_":
		return &failure{ErrInvalid, "it has no topic any more"}
	default:
		return nil
	}
}

func httpStatus(err error) int {
	if reply, found := errors.AsType[*googleapi.Error](err); found {
		return reply.Code
	}
	return 0
}
