package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

const (
	// callTimeout is longer than the two minutes for which a wait for an operation blocks.
	callTimeout = 3 * time.Minute
	// pollPeriod and pollLimit apply to whatever is waited for, other than an operation.
	pollPeriod, pollLimit = 5 * time.Second, 15 * time.Minute
)

// project is the place that is asked. Calls use the SDK directly, so no code of the product colours an answer.
type project struct {
	*compute.Service
	client           *http.Client
	id, region, zone string
	// endpoint is empty for Google's.
	endpoint string
}

func newProject(client *http.Client, o options) (*project, error) {
	client.Timeout = callTimeout
	sdk, err := compute.NewService(context.Background(), option.WithHTTPClient(client))
	if err != nil {
		return nil, err
	}
	if o.endpoint != "" {
		sdk.BasePath = strings.TrimRight(o.endpoint, "/") + "/"
	}
	region := o.zone[:strings.LastIndex(o.zone, "-")]
	return &project{Service: sdk, client: client, id: o.project, region: region, zone: o.zone, endpoint: o.endpoint}, nil
}

// scratch is the part of the project that one question uses. Its methods give up on
// the question if something fails, as those of a testing.T do, so a question reads straight through.
type scratch struct {
	*project
	ctx             context.Context
	prefix          string
	network, subnet string
	// lastRefusal is GCE's message. Only it can show that a call was refused for another cause than the one asked about.
	lastRefusal string
}

// givingUp is the panic that attempt recovers.
type givingUp struct{ error }

func must(err error) {
	if err != nil {
		panic(givingUp{err})
	}
}

func giveUp(why string) { must(errors.New(why)) }

func attempt(steps func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case givingUp:
			err = cause.error
		default:
			// A reply that lacks what we took for granted must not end the process before it has cleaned up.
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	steps()
	return nil
}

func (s *scratch) await(what string, reached func() bool) {
	for start := time.Now(); !reached(); s.sleep(pollPeriod) {
		if time.Since(start) > pollLimit {
			giveUp(fmt.Sprintf("waited %v for %s", pollLimit, what))
		}
	}
}

func (s *scratch) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-s.ctx.Done():
		must(context.Cause(s.ctx))
	}
}

// call is any of the SDK's calls. It is sent with no context: a write that
// was cancelled in flight could still be made, after the clean-up had looked.
type call[T any] interface {
	Do(...googleapi.CallOption) (T, error)
}

type write = call[*compute.Operation]

// An outcome is what GCE did with a call.
type outcome struct {
	// reason is empty if the call was accepted. An operation's code is spelt as a reply's reason would be.
	reason      string
	message     string
	inOperation bool
	operation   *compute.Operation
}

const accepted = "accepted"

func refused(reason string) string { return "refused (" + reason + ")" }

func (o outcome) String() string {
	if o.reason == "" {
		return accepted
	}
	return refused(o.reason)
}

func (o outcome) mustBeAccepted() {
	if o.reason != "" {
		giveUp(o.reason + ": " + o.message)
	}
}

func isRateLimit(err error) bool {
	refusal, ok := errors.AsType[*googleapi.Error](err)
	return ok && (refusal.Code == http.StatusTooManyRequests || len(refusal.Errors) > 0 && refusal.Errors[0].Reason == "rateLimitExceeded")
}

// isAnswer tells a refusal of what was asked from one that is about credentials, quotas, policies or GCE's health.
func isAnswer(status int, message string) bool {
	statuses := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusConflict, http.StatusPreconditionFailed}
	return slices.Contains(statuses, status) && !strings.Contains(message, "constraints/")
}

// send makes a call, and waits out rate limits.
func send[T any](s *scratch, c call[T], options ...googleapi.CallOption) (reply T, _ outcome) {
	var err error
	s.await("the rate limit", func() bool {
		must(context.Cause(s.ctx))
		reply, err = c.Do(options...)
		return !isRateLimit(err)
	})
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok && len(refusal.Errors) > 0 && isAnswer(refusal.Code, refusal.Message) {
		s.lastRefusal = refusal.Message
		return reply, outcome{reason: refusal.Errors[0].Reason, message: refusal.Message}
	}
	must(err)
	return reply, outcome{}
}

// read makes a call that must succeed, and that can be repeated after a passing failure.
func read[T any](s *scratch, c call[T], options ...googleapi.CallOption) (reply T) {
	const attempts = 3
	for i := 1; ; i++ {
		var o outcome
		err := attempt(func() { reply, o = send(s, c, options...) })
		if err == nil || i == attempts {
			must(err)
			o.mustBeAccepted()
			return reply
		}
		s.sleep(pollPeriod)
	}
}

// start makes a write that must be accepted, and does not wait for it.
func (s *scratch) start(w write) *compute.Operation {
	operation, o := send(s, w)
	o.mustBeAccepted()
	return operation
}

// exists makes a get.
func exists[T any](s *scratch, c call[T]) bool {
	_, o := send(s, c)
	if o.reason == "notFound" {
		return false
	}
	o.mustBeAccepted()
	return true
}

// try makes a write, and follows its operation to the end.
func (s *scratch) try(w write) (o outcome) {
	// A network is not ready while another question changes it.
	s.await("a resource to be ready", func() bool {
		var operation *compute.Operation
		if operation, o = send(s, w); o.reason == "" {
			o = s.finish(operation)
		}
		return o.reason != "resourceNotReady"
	})
	return o
}

// do makes a write that prepares a question, and returns the link of its target.
func (s *scratch) do(w write) string {
	o := s.try(w)
	o.mustBeAccepted()
	return o.operation.TargetLink
}

func (s *scratch) finish(operation *compute.Operation) outcome {
	for operation.Status != "DONE" {
		switch {
		case operation.Zone != "":
			operation = read(s, s.ZoneOperations.Wait(s.id, path.Base(operation.Zone), operation.Name))
		case operation.Region != "":
			operation = read(s, s.RegionOperations.Wait(s.id, s.region, operation.Name))
		default:
			operation = read(s, s.GlobalOperations.Wait(s.id, operation.Name))
		}
	}
	if operation.Error == nil {
		return outcome{operation: operation}
	}
	failure := operation.Error.Errors[0]
	if !isAnswer(int(operation.HttpErrorStatusCode), failure.Message) {
		giveUp(failure.Code + ": " + failure.Message)
	}
	s.lastRefusal = failure.Message
	return outcome{reason: reasonOf(failure.Code), message: failure.Message, inOperation: true, operation: operation}
}

// reasonOf turns an operation's code, such as MEMBER_NOT_FOUND, into a reply's reason, such as memberNotFound.
func reasonOf(code string) string {
	irregular := map[string]string{
		"INVALID_FIELD_VALUE": "invalid", "REQUIRED_FIELD_MISSING": "required",
		"RESOURCE_NOT_FOUND": "notFound", "RESOURCE_ALREADY_EXISTS": "alreadyExists",
	}
	words := strings.Split(strings.ToLower(code), "_")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return cmp.Or(irregular[code], strings.Join(words, ""))
}

// stillRuns gives up on a question about a regional operation in progress, if that has ended.
func (s *scratch) stillRuns(operation *compute.Operation) {
	if read(s, s.RegionOperations.Get(s.id, s.region, operation.Name)).Status == "DONE" {
		giveUp("the operation ended too soon to tell")
	}
}

const yes, no = "yes", "no"

func yesOrNo(holds bool) string {
	if holds {
		return yes
	}
	return no
}

// limitAround says how a limit compares with n. A size is within the limit if it has the outcome of size 1.
func limitAround(n int, try func(size int) outcome) string {
	switch small := try(1).reason; {
	case try(n).reason != small:
		return fmt.Sprint("fewer than ", n)
	case try(n+1).reason != small:
		return fmt.Sprint(n)
	case small != "":
		giveUp("every size is refused for the same reason, so the limit does not show")
	}
	return fmt.Sprint("more than ", n)
}
