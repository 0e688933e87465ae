package gce

import (
	"context"
	"fmt"
	"math"
	"time"

	"go.uber.org/zap"
	"google.golang.org/api/googleapi"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	callTimeout = 30 * time.Second
	// waitTimeout outlasts the two minutes for which operations.wait may block.
	waitTimeout = 150 * time.Second
	maxAttempts = 4
)

// retryBackoff spaces the attempts of one call. Each call steps its own copy.
var retryBackoff = wait.Backoff{
	Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 8 * time.Second, Steps: math.MaxInt,
}

// request describes one API call.
type request struct {
	// method is the discovery document's name, such as "instances.list".
	method   string
	scope    Scope
	verb     verb
	filtered bool
}

// call sends a request until it has a definite answer. If GCE throttles us, it waits for as long as ctx lasts. If
// GCE is unavailable or the resource is busy, it makes up to maxAttempts attempts.
func (c *Client) call(ctx context.Context, req request, send func(context.Context) error) error {
	backoff, failures := retryBackoff, 0
	for {
		err := c.attempt(ctx, req, send)
		if err == nil {
			return nil
		}
		switch kindOf(err) {
		case errThrottled:
			continue
		case ErrUnavailable, ErrBusy:
			failures++
			if failures < maxAttempts && sleep(ctx, backoff.Step()) == nil {
				continue
			}
		}
		return fmt.Errorf("%s in %s: %w", req.method, req.scope.Location(), err)
	}
}

func (c *Client) attempt(ctx context.Context, req request, send func(context.Context) error) error {
	if req.filtered {
		if _, _, err := c.admit(ctx, BucketFilteredLists, req.scope); err != nil {
			return err
		}
	}
	bucket := req.verb.bucket(req.scope)
	budget, admitted, err := c.admit(ctx, bucket, req.scope)
	if err != nil {
		return err
	}

	err = c.exchange(ctx, req, send)
	if kindOf(err) == errThrottled {
		c.pause(bucket, req.scope, admitted, err)
	} else if ctx.Err() == nil {
		budget.accepted(admitted)
	}
	return err
}

func (c *Client) pause(bucket Bucket, scope Scope, admitted epoch, cause error) {
	if pause := c.budgets.of(bucket, scope).throttled(admitted); pause > 0 {
		c.log.Warn("GCE is throttling us; pausing every call on this quota",
			zap.String("bucket", string(bucket)), zap.Duration("pause", pause), zap.Error(cause))
	}
}

func (c *Client) admit(ctx context.Context, bucket Bucket, scope Scope) (*budget, epoch, error) {
	budget, start := c.budgets.of(bucket, scope), time.Now()
	admitted, err := budget.admit(ctx, callerOf(ctx).priority)
	c.metrics.waited(bucket, time.Since(start))
	return budget, admitted, err
}

func (c *Client) exchange(ctx context.Context, req request, send func(context.Context) error) error {
	timeout := callTimeout
	if req.verb == verbWait {
		timeout = waitTimeout
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	start := time.Now()
	err := send(limited)
	if err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err = classify(err)
		if req.verb == verbWrite {
			err = reclassifyWrite(req.method, err)
		}
	}
	c.metrics.timed(req, time.Since(start))
	// A write that GCE has accepted may yet fail, so it is counted when its operation ends.
	if err != nil || req.verb != verbWrite {
		c.metrics.count(req, callerOf(ctx).name, err)
	}
	return err
}

// sleep returns ctx's error if it ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// getCall is what the SDK's get calls have in common.
type getCall[C, T any] interface {
	Context(context.Context) C
	Fields(...googleapi.Field) C
	Do(...googleapi.CallOption) (*T, error)
}

// get returns one resource, trimmed.
func get[C getCall[C, T], T, V any](
	ctx context.Context, c *Client, method string, scope Scope, call C, fields string, trim func(Scope, *T) V,
) (value V, err error) {
	defer c.metrics.legacy.observe(method, scope, time.Now(), &err)
	err = c.call(ctx, request{method: method, scope: scope}, func(ctx context.Context) error {
		resource, err := call.Context(ctx).Fields(googleapi.Field(fields)).Do()
		if err == nil {
			value = trim(scope, resource)
		}
		return err
	})
	return value, err
}
