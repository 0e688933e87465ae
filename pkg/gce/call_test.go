package gce_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestRepliesAreSortedByReasonAndOnlyPassingFaultsRetried(t *testing.T) {
	for name, tc := range map[string]struct {
		fault emulator.Fault
		want  error
		calls int
	}{
		"missing":           {emulator.Fault{Status: 404}, gce.ErrNotFound, 1},
		"forbidden":         {emulator.Fault{Status: 403, Reason: "forbidden"}, gce.ErrForbidden, 1},
		"resource quota":    {emulator.Fault{Status: 403, Reason: "quotaExceeded"}, gce.ErrQuota, 1},
		"duplicate":         {emulator.Fault{Status: 409}, gce.ErrAlreadyExists, 1},
		"IP in use":         {emulator.Fault{Status: 409, Reason: "ipInUseByAnotherResource"}, gce.ErrInvalid, 1},
		"stale":             {emulator.Fault{Status: 412}, gce.ErrStale, 1},
		"invalid":           {emulator.Fault{Status: 400}, gce.ErrInvalid, 1},
		"in use":            {emulator.Fault{Status: 400, Reason: "resourceInUseByAnotherResource"}, gce.ErrInUse, 1},
		"already a member":  {emulator.Fault{Status: 400, Reason: "memberAlreadyExists"}, gce.ErrAlreadyMember, 1},
		"down":              {emulator.Fault{Status: 503}, gce.ErrUnavailable, 4},
		"hanging":           {emulator.Fault{Hang: true}, gce.ErrUnavailable, 4},
		"hanging once":      {emulator.Fault{Hang: true, Count: 1}, nil, 2},
		"briefly down":      {emulator.Fault{Status: 500, Count: 3}, nil, 4},
		"briefly busy":      {emulator.Fault{Status: 400, Reason: "resourceNotReady", Count: 2}, nil, 3},
		"rate limited":      {emulator.Fault{Throttle: true, Count: 9}, nil, 10},
		"too many requests": {emulator.Fault{Status: 429, Count: 9}, nil, 10},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, gce.Options{}, func(w *world) {
				w.Inject(tc.fault)
				if err := w.getVM(); !errors.Is(err, tc.want) {
					w.Errorf("got %v, want %v", err, tc.want)
				}
				pass(0)
				w.wantCalls("instances.get", tc.calls)
			})
		})
	}
}

func TestRetriesBackOff(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.Inject(emulator.Fault{Status: 503, Count: 3})
		w.must(w.getVM())
		calls := w.Calls()
		for i, least := range []time.Duration{250 * time.Millisecond, 500 * time.Millisecond, time.Second} {
			if gap := calls[i+1].Time.Sub(calls[i].Time); gap < least || gap > least*3/2 {
				w.Errorf("retry %d came after %v, want %v plus jitter", i+1, gap, least)
			}
		}
	})
}

func TestACallEndsWithItsContext(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.Inject(emulator.Fault{Hang: true})
		start := time.Now()
		ctx, cancel := context.WithTimeout(w.Context(), time.Second)
		defer cancel()
		if _, err := w.client.GetInstance(ctx, vm); !errors.Is(err, context.DeadlineExceeded) {
			w.Errorf("got %v, want the caller's deadline", err)
		}
		equal(w, "time taken", time.Since(start), time.Second)
	})
}

func TestA404FromAProxyProvesNoAbsence(t *testing.T) {
	proxy := roundTripper(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusNotFound, Body: io.NopCloser(strings.NewReader("<h1>Not Found</h1>"))}, nil
	})
	run(t, gce.Options{HTTPClient: &http.Client{Transport: proxy}}, func(w *world) {
		if err := w.getVM(); err == nil || errors.Is(err, gce.ErrNotFound) {
			w.Errorf("got %v, want an error other than absence", err)
		}
	})
}

func TestRepliesAreCompressedAndMasked(t *testing.T) {
	var spy roundTripper
	client := &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) { return spy(r) })}
	run(t, gce.Options{HTTPClient: client, UserAgent: "test/1"}, func(w *world) {
		compressed := 0
		spy = func(r *http.Request) (*http.Response, error) {
			reply, err := w.Client().Transport.RoundTrip(r)
			if err == nil && reply.Uncompressed {
				compressed++
			}
			return reply, err
		}
		w.must(w.getVM())
		w.must(errOf(w.client.ListInstances(w.Context(), zone, gce.Everything())))
		equal(w, "compressed replies", compressed, 2)
		if bytes := w.Counts().Bytes; bytes > 2000 {
			w.Errorf("reading a 7 KB VM twice took %d bytes", bytes)
		}
	})
}

func TestCallsAreCountedByMethodZoneCallerAndResult(t *testing.T) {
	registry := prometheus.NewRegistry()
	run(t, gce.Options{Metrics: registry}, func(w *world) {
		w.Inject(emulator.Fault{Throttle: true, Count: 2})
		w.must(errOf(w.client.GetInstance(gce.WithCaller(w.Context(), "nodes", gce.Urgent), vm)))
		w.must(testutil.GatherAndCompare(registry, strings.NewReader(`
# HELP gce_reconciler_gce_calls_total Compute API requests sent, retries and list pages included. A write has the result of its operation. The zone label holds a zone, a region or "global".
# TYPE gce_reconciler_gce_calls_total counter
gce_reconciler_gce_calls_total{caller="nodes",method="instances.get",result="ok",zone="us-central1-a"} 1
gce_reconciler_gce_calls_total{caller="nodes",method="instances.get",result="throttled",zone="us-central1-a"} 2
`), "gce_reconciler_gce_calls_total"))
	})
}

func TestAWriteIsCountedWithTheResultOfItsOperation(t *testing.T) {
	registry := prometheus.NewRegistry()
	run(t, gce.Options{Metrics: registry}, func(w *world) {
		w.SetLatency(emulator.Latency{Operation: time.Second})
		w.Addresses.SetQuota(1)
		w.must(errOf(w.client.Insert(w.Context(), &gce.Address{Key: region.Key("a"), IPPool: gce.IPPool{Tier: gce.TierPremium}})))
		w.wantKind(errOf(w.client.Insert(w.Context(), &gce.Address{Key: region.Key("b"), IPPool: gce.IPPool{Tier: gce.TierPremium}})), gce.ErrQuota)
		families, err := registry.Gather()
		w.must(err)
		results := map[string]float64{}
		for _, family := range families {
			for _, series := range family.GetMetric() {
				// The labels are in order: caller, method, result, zone.
				if labels := series.GetLabel(); family.GetName() == "gce_reconciler_gce_calls_total" && labels[1].GetValue() == "addresses.insert" {
					results[labels[2].GetValue()] = series.GetCounter().GetValue()
				}
			}
		}
		equal(w, "inserts by result", results, map[string]float64{"ok": 1, "quota_exceeded": 1})
	})
}

func TestPermissionsAreTestedBesideTheComputeEndpoint(t *testing.T) {
	for compute, want := range map[string]string{
		"":                                       "",
		"https://www.googleapis.com/compute/v1/": "",
		"https://compute.example.net/compute/v1/":          "https://cloudresourcemanager.example.net/",
		"https://compute-psc.p.googleapis.com/compute/v1/": "https://cloudresourcemanager-psc.p.googleapis.com/",
		"http://computer:8080/google/compute/v1/":          "http://computer:8080/google/",
	} {
		equal(t, "the endpoint beside "+compute, gce.SiblingEndpoint(compute, "cloudresourcemanager"), want)
	}
}
