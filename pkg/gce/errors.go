package gce

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
)

// ErrorKind is what a failure means to a caller. Test for one with errors.Is.
type ErrorKind string

// The kinds of failure. Their values are the result label of the call metrics.
const (
	ErrNotFound      ErrorKind = "not_found"
	ErrAlreadyExists ErrorKind = "already_exists"
	ErrAlreadyMember ErrorKind = "already_member"
	ErrInUse         ErrorKind = "in_use"
	ErrInvalid       ErrorKind = "invalid"
	// ErrForbidden is a missing permission, or an organisation policy's refusal.
	ErrForbidden ErrorKind = "forbidden"
	// ErrQuota is a lack of resource quota. Rate quota is waited out instead.
	ErrQuota ErrorKind = "quota_exceeded"
	// ErrBusy is a resource that another operation, such as its deletion, still holds.
	ErrBusy ErrorKind = "not_ready"
	// ErrUnavailable leaves the outcome open: a write may have been applied.
	ErrUnavailable ErrorKind = "unavailable"

	// errIncomplete is a list that may lack items, or a reply too large to read.
	errIncomplete      ErrorKind = "incomplete"
	errStale           ErrorKind = "stale_fingerprint"
	errThrottled       ErrorKind = "throttled"
	errFilterThrottled ErrorKind = "filter_throttled"
	errOther           ErrorKind = "error"
)

func (k ErrorKind) Error() string { return string(k) }

// failure is an error from GCE, with its kind and in GCE's words.
type failure struct {
	kind    ErrorKind
	message string
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.kind }

func kindOf(err error) ErrorKind {
	if kind, ok := errors.AsType[ErrorKind](err); ok {
		return kind
	}
	return errOther
}

// classify gives a kind to the error of one HTTP exchange.
func classify(err error) error {
	if _, classified := errors.AsType[*failure](err); classified {
		return err
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &failure{errIncomplete, fmt.Sprintf("the reply is larger than the limit of %d MiB", maxReplyBytes>>20)}
	}
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return &failure{ErrUnavailable, err.Error()}
	}
	if len(reply.Errors) == 0 {
		return &failure{kindOfStatus(reply.Code), strings.TrimSpace(fmt.Sprintf("HTTP %d %s", reply.Code, reply.Message))}
	}
	reason := reply.Errors[0].Reason
	kind := reclassify(kindOfReason(reason, reply.Code), reply.Message)
	if kind == errThrottled && namesFilterQuota(reply) {
		kind = errFilterThrottled
	}
	return &failure{kind, fmt.Sprintf("%s (HTTP %d %s)", reply.Message, reply.Code, reason)}
}

func operationFailure(op *compute.Operation) error {
	if op.Error == nil || len(op.Error.Errors) == 0 {
		if op.HttpErrorStatusCode < http.StatusBadRequest {
			return nil
		}
		return &failure{kindOfStatus(int(op.HttpErrorStatusCode)), "operation failed: " + op.HttpErrorMessage}
	}
	first := op.Error.Errors[0]
	kind := reclassify(kindOfReason(first.Code, int(op.HttpErrorStatusCode)), first.Message)
	return &failure{kind, fmt.Sprintf("%s (%s)", first.Message, first.Code)}
}

// reclassify recognises a temporary error that only its message tells from a permanent one. While a peering
// changes, GCE answers a write to a route with a plain 400 badRequest that ends "Try again later."
func reclassify(kind ErrorKind, message string) ErrorKind {
	if kind == ErrInvalid && strings.Contains(strings.ToLower(message), "try again later") {
		return ErrBusy
	}
	return kind
}

// reclassifyWrite tells an organisation policy's refusal from a stale fingerprint.
// Both are 412 conditionNotMet, but only some of our writes send a fingerprint,
// and a policy's message names its constraint.
func reclassifyWrite(method string, err error) error {
	if kindOf(err) != errStale {
		return err
	}
	fingerprinted := method == "regionBackendServices.patch" || method == "forwardingRules.patch" || strings.HasSuffix(method, ".setLabels")
	if fingerprinted && !strings.Contains(strings.ToLower(err.Error()), "constraint") {
		return err
	}
	return policyRefusal{&failure{ErrForbidden, err.Error()}}
}

// policyRefusal marks an ErrForbidden that no permission would lift.
type policyRefusal struct{ *failure }

func (p policyRefusal) Unwrap() error { return p.failure }

// LacksPermission reports whether err is an ErrForbidden that somebody with more rights would not get.
// An organisation policy refuses everybody alike.
func LacksPermission(err error) bool {
	_, byPolicy := errors.AsType[policyRefusal](err)
	return errors.Is(err, ErrForbidden) && !byPolicy
}

var balancedTwice = regexp.MustCompile(`instance '([^']+)'.*at most one load-balanced instance group`)

// BalancedTwice returns the VM for which GCE refused a write, if the reason is that the
// VM would then be in two instance groups that are both backends of load balancers.
func BalancedTwice(err error) (vm Key, found bool) {
	if !errors.Is(err, ErrInvalid) {
		return Key{}, false
	}
	match := balancedTwice.FindStringSubmatch(err.Error())
	if match == nil {
		return Key{}, false
	}
	return linkedKey(match[1]), true
}

// kindOfReason reads both a reply's camelCase reason and an operation's
// UPPER_SNAKE code, since GCE reports many conditions either way.
func kindOfReason(reason string, status int) ErrorKind {
	switch strings.ToLower(strings.ReplaceAll(reason, "_", "")) {
	case "notfound", "resourcenotfound":
		return ErrNotFound
	case "alreadyexists", "resourcealreadyexists":
		return ErrAlreadyExists
	case "memberalreadyexists":
		return ErrAlreadyMember
	case "resourceinusebyanotherresource":
		return ErrInUse
	case "conditionnotmet":
		return errStale
	case "quotaexceeded":
		return ErrQuota
	case "ratelimitexceeded", "userratelimitexceeded":
		return errThrottled
	case "resourcenotready", "resourceoperationrateexceeded":
		return ErrBusy
	case "permissionserror":
		return ErrForbidden
	// An IP in use is a 409, but says nothing of a resource of our name.
	case "invalidfieldvalue", "fieldsizetoolarge", "instanceinmultipleloadbalancedigs", "ipinusebyanotherresource":
		return ErrInvalid
	default:
		return kindOfStatus(status)
	}
}

// kindOfStatus never gives ErrNotFound: a 404 without GCE's reason may come
// from a proxy or a mistyped endpoint, and proves no absence.
func kindOfStatus(status int) ErrorKind {
	switch {
	case status == http.StatusBadRequest:
		return ErrInvalid
	case status == http.StatusForbidden:
		return ErrForbidden
	case status == http.StatusConflict:
		return ErrAlreadyExists
	case status == http.StatusPreconditionFailed:
		return errStale
	case status == http.StatusTooManyRequests:
		return errThrottled
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return ErrUnavailable
	default:
		return errOther
	}
}

// namesFilterQuota looks for the quota's metric name in the error's details.
func namesFilterQuota(reply *googleapi.Error) bool {
	return strings.Contains(fmt.Sprint(reply.Details), "filtered_list_cost_overhead")
}
