package emulator

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	subscriptionID = "gce-events"
	// longestPull is how long a pull waits for a message.
	longestPull = 20 * time.Second
	ackDeadline = 10 * time.Second
	// messageRetention is what the manual's set-up commands choose.
	messageRetention = 10 * time.Minute
)

// subscription is the one Pub/Sub pull subscription. Callers hold the emulator's lock.
type subscription struct {
	messages []*message
	// added is closed and replaced when there is a new message.
	added  chan struct{}
	serial uint64
}

type message struct {
	data      []byte
	published time.Time
	// ackID is that of the last delivery, and due is when the message may be delivered again.
	ackID string
	due   time.Time
}

type pullReply struct {
	ReceivedMessages []receivedMessage `json:"receivedMessages,omitempty"`
}

type receivedMessage struct {
	AckID   string `json:"ackId"`
	Message struct {
		Data []byte `json:"data"`
	} `json:"message"`
}

// subscriptionRequest holds the fields of every method's request.
type subscriptionRequest struct {
	MaxMessages int      `json:"maxMessages,omitempty"`
	AckIDs      []string `json:"ackIds,omitempty"`
	Permissions []string `json:"permissions,omitempty"`
}

// Subscription returns the name of the Pub/Sub subscription. Call it on what [Emulator.Config] returns.
func (c Config) Subscription() string {
	return "projects/" + c.Project + "/subscriptions/" + subscriptionID
}

// Publish adds a message with any content to the subscription.
func (e *Emulator) Publish(data []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.subscription.add(data)
}

// Unacknowledged returns the number of messages that the subscription holds.
func (e *Emulator) Unacknowledged() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.subscription.messages)
}

func (s *subscription) add(data []byte) {
	for len(s.messages) > 0 && time.Since(s.messages[0].published) > messageRetention {
		s.messages = s.messages[1:]
	}
	s.messages = append(s.messages, &message{data: data, published: time.Now()})
	close(s.added)
	s.added = make(chan struct{})
}

func (s *subscription) take(most int) (reply pullReply) {
	for _, m := range s.messages {
		if len(reply.ReceivedMessages) < most && !m.due.After(time.Now()) {
			s.serial++
			m.ackID, m.due = fmt.Sprint("ack-", s.serial), time.Now().Add(ackDeadline)
			received := receivedMessage{AckID: m.ackID}
			received.Message.Data = m.data
			reply.ReceivedMessages = append(reply.ReceivedMessages, received)
		}
	}
	return reply
}

// serveSubscription counts as no Compute call. Only a Fault whose Method begins with "subscriptions." applies to it.
func (e *Emulator) serveSubscription(w http.ResponseWriter, r *http.Request) {
	id, method, _ := strings.Cut(r.PathValue("call"), ":")
	c := &call{ctx: r.Context(), route: route{id: "subscriptions." + cmp.Or(method, "get")}}
	c.key = newPlace(r.PathValue("project"), global, "").key("subscriptions", id)
	body, err := e.answerSubscription(c, r)
	if err != nil {
		refusal := asAPIError(err)
		writeJSON(w, r, refusal.status, refusal.body())
		return
	}
	writeJSON(w, r, http.StatusOK, body)
}

func (e *Emulator) answerSubscription(c *call, r *http.Request) ([]byte, error) {
	e.mu.Lock()
	c.fault = e.takeFault(c).Fault
	granted, restricted := e.granted[c.key.project], len(e.granted) > 0
	e.mu.Unlock()
	lacks := func(permission string) bool { return restricted && !granted[permission] }
	needed := "pubsub.subscriptions.consume"
	if r.Method == http.MethodGet {
		needed = "pubsub.subscriptions.get"
	}
	var request subscriptionRequest
	switch err := cmp.Or(e.authenticate(r), e.faultError(c)); {
	case err != nil:
		return nil, err
	case c.key.project != e.cfg.Project || c.key.name != subscriptionID:
		return nil, refuse(http.StatusNotFound, "notFound", "", "Resource not found (resource="+c.key.name+").")
	case r.Method == http.MethodPost && json.NewDecoder(r.Body).Decode(&request) != nil:
		return nil, badRequest("badRequest", "", "Invalid JSON payload received.")
	case c.route.id == "subscriptions.testIamPermissions":
		return encode(subscriptionRequest{Permissions: slices.DeleteFunc(request.Permissions, lacks)}), nil
	case lacks(needed):
		return nil, refuse(http.StatusForbidden, "forbidden", "", "User not authorized to perform this action.")
	case r.Method == http.MethodGet:
		return encode(map[string]string{"name": e.cfg.Subscription(), "topic": "projects/" + e.cfg.Project + "/topics/" + subscriptionID}), nil
	case c.route.id == "subscriptions.pull" && request.MaxMessages > 0:
		return encode(e.pull(c.ctx, request.MaxMessages)), nil
	case c.route.id == "subscriptions.acknowledge" && len(request.AckIDs) > 0:
		e.mu.Lock()
		defer e.mu.Unlock()
		acknowledged := setOf(request.AckIDs)
		e.subscription.messages = slices.DeleteFunc(e.subscription.messages, func(m *message) bool { return acknowledged[m.ackID] })
		return encode(nothing{}), nil
	default:
		return nil, badRequest("badRequest", "", "Request contains an invalid argument.")
	}
}

func (e *Emulator) pull(ctx context.Context, most int) pullReply {
	ctx, cancel := context.WithTimeout(ctx, longestPull)
	defer cancel()
	for {
		e.mu.Lock()
		reply, added := e.subscription.take(most), e.subscription.added
		e.mu.Unlock()
		if len(reply.ReceivedMessages) > 0 || !e.await(ctx, added) {
			return reply
		}
	}
}
