package gce

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
)

const (
	// operationTimeout bounds a write from its first request to its end. Adding
	// a thousand VMs to a pool can take minutes.
	operationTimeout = 15 * time.Minute
	operationFields  = "name,operationType,status,error,httpErrorStatusCode,httpErrorMessage"
)

// UnknownOutcome is the error of a write that may still take effect. It is an ErrUnavailable.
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

// write sends a mutation and waits for its outcome. A request that may have
// arrived is repeated under the same id, so that GCE applies it once.
func write[C writeCall[C]](ctx context.Context, c *Client, method string, scope Scope, call C) (err error) {
	defer c.metrics.legacy.observe(method, scope, time.Now(), &err)
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	bucket := verbWrite.bucket(scope)
	for failures := 1; ; failures++ {
		op, err := fetchOperation(ctx, c, request{method: method, scope: scope, verb: verbWrite}, call.RequestId(uuid.NewString()))
		if kindOf(err) == ErrUnavailable {
			return &UnknownOutcome{cause: err}
		}
		if err != nil {
			return err
		}
		name, accepted := op.Name, c.budgets.of(bucket, scope).currentEpoch()
		if op, err = c.await(ctx, scope, op); err != nil {
			// The wait's own error, such as a 404, says nothing about the resource.
			return &UnknownOutcome{
				Operation: &Operation{Key: scope.Key(name)},
				cause:     &failure{ErrUnavailable, fmt.Sprintf("the outcome of %s is unknown: %v", method, err)},
			}
		}
		err = refineWrite(method, operationFailure(op))
		if err == nil {
			return nil
		}
		throttled := kindOf(err) == errThrottled
		if throttled {
			c.pause(bucket, scope, accepted, err)
		}
		retry := throttled || (kindOf(err) == ErrBusy && failures < maxAttempts)
		if !retry || backOff(ctx, failures) != nil {
			return fmt.Errorf("%s in %s: %w", method, scope.Location(), err)
		}
	}
}

// AwaitOperation returns an operation once it has ended. An error is the wait's, and not the operation's.
func (c *Client) AwaitOperation(ctx context.Context, operation Key) (Operation, error) {
	op, err := c.await(ctx, operation.Scope, &compute.Operation{Name: operation.Name})
	if err != nil {
		return Operation{}, err
	}
	return trimOperation(operation.Scope, op), nil
}

func (c *Client) await(ctx context.Context, scope Scope, op *compute.Operation) (*compute.Operation, error) {
	var err error
	for waits := 0; op.Status != "DONE"; waits++ {
		// Under load a wait may return at once, unfinished.
		if waits > 0 {
			if err := backOff(ctx, waits); err != nil {
				return nil, err
			}
		}
		if op, err = c.waitOnce(ctx, scope, op.Name); err != nil {
			return nil, err
		}
	}
	return op, nil
}

func (c *Client) waitOnce(ctx context.Context, scope Scope, name string) (*compute.Operation, error) {
	wait := func(method string) request { return request{method: method, scope: scope, verb: verbWait} }
	switch {
	case scope.Zone != "":
		return fetchOperation(ctx, c, wait("zoneOperations.wait"), c.api.ZoneOperations.Wait(scope.Project, scope.Zone, name))
	case scope.Region != "":
		return fetchOperation(ctx, c, wait("regionOperations.wait"), c.api.RegionOperations.Wait(scope.Project, scope.Region, name))
	default:
		return fetchOperation(ctx, c, wait("globalOperations.wait"), c.api.GlobalOperations.Wait(scope.Project, name))
	}
}

func fetchOperation[C getCall[C, compute.Operation]](ctx context.Context, c *Client, req request, call C) (op *compute.Operation, err error) {
	err = c.call(ctx, req, func(ctx context.Context) (err error) {
		op, err = call.Context(ctx).Fields(googleapi.Field(operationFields)).Do()
		return err
	})
	return op, err
}
