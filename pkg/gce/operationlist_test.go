package gce_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func TestRecentOperationsComeNewestFirstAndOldPagesAreNotRead(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		for i := range gce.PageSize + 1 {
			w.must(w.client.SetFirewallTags(w.Context(), rule, []string{fmt.Sprint("tag", i)}))
		}
		pass(16 * time.Minute)
		check := &gce.HealthCheck{Key: project.Key("x"), Port: 80, Path: "/", Probing: probing}
		w.must(errOf(w.client.Insert(w.Context(), check)))
		inserted := time.Now()
		pass(time.Second)
		w.Inject(emulator.Fault{Method: "healthChecks.delete", OperationError: "PERMISSIONS_ERROR", Count: 1})
		w.wantKind(w.client.Delete(w.Context(), check.Ref()), gce.ErrForbidden)
		refused := time.Now()
		pass(time.Second)
		w.SetLatency(emulator.Latency{Operation: time.Minute})
		deleted := make(chan error)
		go func() { deleted <- w.client.Delete(w.Context(), check.Ref()) }()
		pass(time.Second)

		recent, err := w.client.ListRecentOperations(w.Context(), project)
		w.must(err)
		w.wantCalls("globalOperations.list", 1)
		if len(recent) != 3 {
			w.Fatalf("got %d operations, want 3", len(recent))
		}
		equal(w, "operations", recent, []gce.Operation{
			{Key: recent[0].Key, Target: check.Ref()},
			{Key: recent[1].Key, Target: check.Ref(), Ended: refused.Truncate(time.Millisecond)},
			{Key: recent[2].Key, Target: check.Ref(), Ended: inserted.Truncate(time.Millisecond), Created: true},
		})
		ended, err := w.client.AwaitOperation(w.Context(), recent[0].Key)
		w.must(err)
		equal(w, "whether it deleted", ended.Deleted, true)
		w.must(<-deleted)
	})
}

func TestAWriteThatMayHaveArrivedHasAnUnknownOutcome(t *testing.T) {
	const add = "targetPools.addInstance"
	lost := emulator.Fault{Method: add, LoseReply: true, Count: 1}
	for name, tc := range map[string]struct {
		faults         []emulator.Fault
		unknown, named bool
	}{
		"refused":                  {[]emulator.Fault{{Method: add, Status: 403}}, false, false},
		"throttled":                {[]emulator.Fault{{Method: add, Throttle: true}}, false, false},
		"failed":                   {[]emulator.Fault{{Method: add, OperationError: "INTERNAL_ERROR"}}, false, false},
		"every reply lost":         {[]emulator.Fault{{Method: add, LoseReply: true}}, true, false},
		"lost, then refused":       {[]emulator.Fault{lost, {Method: add, Status: 403}}, true, false},
		"lost, then throttled":     {[]emulator.Fault{lost, {Method: add, Throttle: true}}, true, false},
		"given up before a reply":  {[]emulator.Fault{{Method: add, DelayReply: time.Minute}}, true, false},
		"given up during the wait": {[]emulator.Fault{{Method: add, DelayOperation: time.Minute}}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, gce.Options{}, func(w *world) {
				for _, fault := range tc.faults {
					w.Inject(fault)
				}
				ctx, cancel := context.WithTimeout(w.Context(), 20*time.Second)
				defer cancel()
				err := w.client.AddPoolMembers(ctx, pool, []gce.Key{vm})
				unknown, found := errors.AsType[*gce.UnknownOutcome](err)
				equal(w, "whether it failed", err != nil, true)
				equal(w, "whether the outcome is unknown", found, tc.unknown)
				equal(w, "whether the operation is named", found && unknown.Operation != nil, tc.named)
			})
		})
	}
}
