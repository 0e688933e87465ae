package gce

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"
)

const (
	// operationTimeout bounds a write from its first request to its end. Adding
	// a thousand VMs to a pool can take minutes.
	operationTimeout = 15 * time.Minute
	operationFields  = "name,operationType,targetLink,status,error,httpErrorStatusCode,httpErrorMessage"
)

// UnknownOutcome is the error of a write that may still take effect. It wraps the last attempt's
// error, which is an ErrUnavailable unless the caller gave up or GCE refused a repeated request.
type UnknownOutcome struct {
	// Operation is nil if GCE's reply, which would have named it, never came.
	Operation *Operation
	cause     error
}

func (u *UnknownOutcome) Error() string { return u.cause.Error() }
func (u *UnknownOutcome) Unwrap() error { return u.cause }

// writeCall is what the SDK's mutating calls have in common.
type writeCall[C any] interface {
	getCall[C, compute.Operation]
	RequestId(string) C
}

// write sends a mutation and waits for its outcome. If the operation fails because
// GCE is throttling us or the resource is busy, it starts another.
func write[C writeCall[C]](ctx context.Context, c *Client, method string, scope Scope, call C) (err error) {
	defer c.metrics.legacy.observe(method, scope, time.Now(), &err)
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	req := request{method: method, scope: scope, verb: verbWrite}
	bucket, backoff := verbWrite.bucket(scope), retryBackoff
	for failures := 1; ; failures++ {
		op, err := startOperation(ctx, c, req, call)
		if err != nil {
			return err
		}
		name, accepted := op.Name, c.budgets.of(bucket, scope).currentEpoch()
		c.ownOperations.Set(name, struct{}{}, operationTimeout)
		op, err = c.await(ctx, scope, op)
		if err != nil {
			c.metrics.count(req, callerOf(ctx).name, ErrUnavailable)
			// The wait's own error, such as a 404, says nothing about the resource.
			return &UnknownOutcome{
				Operation: &Operation{Key: scope.Key(name)},
				cause:     &failure{ErrUnavailable, fmt.Sprintf("the outcome of %s is unknown: %v", method, err)},
			}
		}
		err = reclassifyWrite(method, operationFailure(op))
		c.metrics.count(req, callerOf(ctx).name, err)
		if err == nil {
			return nil
		}
		throttled := kindOf(err) == errThrottled
		if throttled {
			c.pause(bucket, scope, accepted, err)
		}
		retry := throttled || (kindOf(err) == ErrBusy && failures < maxAttempts)
		if !retry || sleep(ctx, backoff.Step()) != nil {
			return fmt.Errorf("%s in %s: %w", method, scope.Location(), err)
		}
	}
}

// startOperation sends a mutation. Its retries carry the same request ID, so that GCE applies it once.
func startOperation[C writeCall[C]](ctx context.Context, c *Client, req request, call C) (*compute.Operation, error) {
	call = call.RequestId(uuid.NewString()).Fields(operationFields)
	var op *compute.Operation
	unanswered := false
	err := c.call(ctx, req, func(ctx context.Context) (err error) {
		op, err = call.Context(ctx).Do()
		unanswered = unanswered || (err != nil && kindOf(classify(err)) == ErrUnavailable)
		return err
	})
	// An attempt that got no answer may have started an operation, however the later ones ended.
	if err != nil && unanswered {
		return nil, &UnknownOutcome{cause: err}
	}
	return op, err
}

// AwaitOperation returns an operation once it has ended, whether or not it succeeded.
// An error means that the wait failed.
func (c *Client) AwaitOperation(ctx context.Context, operation Key) (Operation, error) {
	op, err := c.await(ctx, operation.Scope, &compute.Operation{Name: operation.Name})
	if err != nil {
		return Operation{}, err
	}
	return trimOperation(operation.Scope, op), nil
}

func (c *Client) await(ctx context.Context, scope Scope, op *compute.Operation) (*compute.Operation, error) {
	if op.Status == "DONE" {
		return op, nil
	}
	listed, leave := c.follow(ctx, scope, op.Name)
	defer leave()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case ended, found := <-listed:
		if found {
			return ended, nil
		}
		return c.waitUntilDone(ctx, scope, op)
	}
}

func (c *Client) waitUntilDone(ctx context.Context, scope Scope, op *compute.Operation) (*compute.Operation, error) {
	var err error
	backoff := retryBackoff
	for waits := 0; op.Status != "DONE"; waits++ {
		// Under load a wait may return at once, unfinished.
		if waits > 0 {
			if err := sleep(ctx, backoff.Step()); err != nil {
				return nil, err
			}
		}
		op, err = c.waitOnce(ctx, scope, op.Name)
		if err != nil {
			return nil, err
		}
	}
	return op, nil
}

func (c *Client) waitOnce(ctx context.Context, scope Scope, name string) (*compute.Operation, error) {
	switch {
	case scope.Zone != "":
		return sendWait(ctx, c, "zoneOperations.wait", scope, c.api.ZoneOperations.Wait(scope.Project, scope.Zone, name))
	case scope.Region != "":
		call := c.api.RegionOperations.Wait(scope.Project, scope.Region, name)
		return sendWait(ctx, c, "regionOperations.wait", scope, call)
	default:
		return sendWait(ctx, c, "globalOperations.wait", scope, c.api.GlobalOperations.Wait(scope.Project, name))
	}
}

func sendWait[C getCall[C, compute.Operation]](
	ctx context.Context, c *Client, method string, scope Scope, call C,
) (op *compute.Operation, err error) {
	err = c.call(ctx, request{method: method, scope: scope, verb: verbWait}, func(ctx context.Context) (err error) {
		op, err = call.Context(ctx).Fields(operationFields).Do()
		return err
	})
	return op, err
}
