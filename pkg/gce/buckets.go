package gce

import (
	"cmp"
	"maps"
	"sync"
)

// Bucket names one of GCE's rate quotas.
type Bucket string

// The buckets. GCE keeps each per project, and reads and writes per region too.
const (
	// BucketReads holds zonal and regional gets, lists and operation waits.
	BucketReads       Bucket = "reads"
	BucketGlobalReads Bucket = "global-reads"
	// BucketFilteredLists is charged for each filtered page, on top of its read.
	BucketFilteredLists Bucket = "filtered-lists"

	bucketWrites           Bucket = "writes"
	bucketGlobalWrites     Bucket = "global-writes"
	bucketGlobalOperations Bucket = "global-operations"
)

// DefaultBudget is the number of calls a minute that we allow ourselves in each bucket. The lowest default quota
// is 1,500, so this leaves a fifth of it for other clients.
const DefaultBudget = 1200

// Buckets returns every bucket.
func Buckets() []Bucket {
	return []Bucket{
		BucketReads, bucketWrites, BucketGlobalReads, bucketGlobalWrites, bucketGlobalOperations, BucketFilteredLists,
	}
}

// verb is the type of a call. It decides the quota that the call draws on, and its timeout.
type verb int

const (
	verbRead verb = iota
	verbWrite
	verbWait
)

func (v verb) bucket(scope Scope) Bucket {
	global := scope.Region == ""
	switch {
	case global && v == verbWait:
		return bucketGlobalOperations
	case global && v == verbWrite:
		return bucketGlobalWrites
	case global:
		return BucketGlobalReads
	case v == verbWrite:
		return bucketWrites
	default:
		return BucketReads
	}
}

type budgetKey struct {
	bucket          Bucket
	project, region string
}

// budgets holds one budget for each quota that we have drawn on.
type budgets struct {
	limits map[Bucket]int

	mu    sync.Mutex
	byKey map[budgetKey]*budget
}

func newBudgets(limits map[Bucket]int) *budgets {
	return &budgets{limits: limits, byKey: map[budgetKey]*budget{}}
}

func (b *budgets) of(bucket Bucket, scope Scope) *budget {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := budgetKey{bucket, scope.Project, scope.Region}
	if b.byKey[key] == nil {
		// Users' objects can name any number of projects and regions.
		maps.DeleteFunc(b.byKey, func(_ budgetKey, old *budget) bool { return old.idle() })
		limit := cmp.Or(max(b.limits[bucket], 0), DefaultBudget)
		b.byKey[key] = &budget{limit: limit}
		if bucket == BucketReads || bucket == BucketFilteredLists {
			b.byKey[key].reserved = limit / 10
		}
	}
	return b.byKey[key]
}
