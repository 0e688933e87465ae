package gce

import (
	"context"
	"slices"
	"time"

	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Operation is a write that GCE has accepted, from us or from anybody else.
type Operation struct {
	Key
	// Target and Ended are set only in a list. Ended is zero while the operation runs.
	Target Ref
	Ended  time.Time
	// Created and Deleted mean that it was an insert or a deletion, and has succeeded.
	Created, Deleted bool
}

// ListOperationsPermission returns the permission that ListRecentOperations needs in a scope.
func ListOperationsPermission(scope Scope) string {
	switch {
	case scope.Zone != "":
		return "compute.zoneOperations.list"
	case scope.Region != "":
		return "compute.regionOperations.list"
	default:
		return "compute.globalOperations.list"
	}
}

// ListRecentOperations returns a scope's operations of the last 15 minutes, newest first, on managed groups and on
// the kinds that have a Descriptor. It includes those that have ended, because a list of resources may not show
// their effect yet.
func (c *Client) ListRecentOperations(ctx context.Context, scope Scope) (recent []Operation, err error) {
	oldest := time.Now().Add(-operationTimeout)
	method, fetch := c.operationPages(scope, PageSize, "name,operationType,targetLink,status,insertTime,endTime,httpErrorStatusCode")
	fetchRecent := func(ctx context.Context, filter, token string) (page[compute.Operation], error) {
		current, err := fetch(ctx, filter, token)
		// GCE keeps operations for two weeks. They come newest first, so we can stop at the first old one.
		if slices.ContainsFunc(current.items, func(op *compute.Operation) bool { return beganBefore(op, oldest) }) {
			current.next = ""
		}
		return current, err
	}
	_, err = eachItem(ctx, c, method, scope, "", fetchRecent, func(op *compute.Operation) {
		operation := trimOperation(scope, op)
		_, ours := operation.Target.Kind.Descriptor()
		ours = ours || operation.Target.Kind == KindManagedGroup
		if ours && (op.Status != "DONE" || operation.Ended.After(oldest)) {
			recent = append(recent, operation)
		}
	})
	return recent, err
}

// findOperations returns those of the named operations that are among the scope's newest.
func (c *Client) findOperations(ctx context.Context, scope Scope, names []string) (map[string]*compute.Operation, error) {
	// Operations that have ended, and those of other clients, lie between ours.
	const others, mostPages = 50, 3
	// Global lists and waits have different quotas, so a wait may get through while this list is throttled.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	method, fetch := c.operationPages(scope, min(2*int64(len(names))+others, PageSize), operationFields)
	missing, found, pages := sets.New(names...), map[string]*compute.Operation{}, 0
	fetchUntilFound := func(ctx context.Context, filter, token string) (page[compute.Operation], error) {
		current, err := fetch(ctx, filter, token)
		for _, op := range current.items {
			missing.Delete(orZero(op).Name)
		}
		pages++
		if len(missing) == 0 || pages >= mostPages {
			current.next = ""
		}
		return current, err
	}
	_, err := eachItem(ctx, c, method, scope, "", fetchUntilFound, func(op *compute.Operation) { found[op.Name] = op })
	return found, err
}

func (c *Client) operationPages(scope Scope, size int64, fields string) (method string, fetch pageFunc[compute.Operation]) {
	open := func(l *compute.OperationList) page[compute.Operation] {
		return page[compute.Operation]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
	}
	switch {
	case scope.Zone != "":
		return "zoneOperations.list", pagesOf(size, func() *compute.ZoneOperationsListCall {
			return c.api.ZoneOperations.List(scope.Project, scope.Zone).OrderBy(newestFirst)
		}, fields, open)
	case scope.Region != "":
		return "regionOperations.list", pagesOf(size, func() *compute.RegionOperationsListCall {
			return c.api.RegionOperations.List(scope.Project, scope.Region).OrderBy(newestFirst)
		}, fields, open)
	default:
		return "globalOperations.list", pagesOf(size, func() *compute.GlobalOperationsListCall {
			return c.api.GlobalOperations.List(scope.Project).OrderBy(newestFirst)
		}, fields, open)
	}
}

func beganBefore(op *compute.Operation, limit time.Time) bool {
	began, err := time.Parse(time.RFC3339, orZero(op).InsertTime)
	return err == nil && began.Before(limit)
}

func trimOperation(scope Scope, op *compute.Operation) Operation {
	// The target is in the operation's own scope. Its link may give the project by number.
	target := linkedRef(op.TargetLink)
	operation := Operation{Key: scope.Key(op.Name), Target: Ref{target.Kind, scope.Key(target.Name)}}
	if op.Status == "DONE" {
		operation.Ended, _ = time.Parse(time.RFC3339, op.EndTime)
		succeeded := operationFailure(op) == nil
		operation.Created = succeeded && op.OperationType == "insert"
		operation.Deleted = succeeded && op.OperationType == "delete"
	}
	return operation
}
