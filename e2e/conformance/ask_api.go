package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
)

// Questions about the API as a whole: its operations, lists and quotas.

func operationQuestions() []question {
	return []question{{
		text:  "Can a resource be read while its insert runs?",
		guess: yes, switched: answers{"HiddenUntilReady": no},
		ask: func(s *scratch) string {
			service := s.newService(external, "TCP")
			insert := s.start(s.insertService(service))
			seen := exists(s, s.RegionBackendServices.Get(s.id, s.region, service.Name))
			s.stillRuns(insert)
			return yesOrNo(seen)
		},
	}, {
		text:  "Where is the deletion of a resource in use refused?",
		guess: "in the reply", switched: answers{"RefusalsInOperation": "in the operation"},
		ask: func(s *scratch) string {
			s.service(external, "TCP")
			switch o := s.try(s.RegionHealthChecks.Delete(s.id, s.region, s.name("check"))); {
			case o.reason == "":
				return "nowhere"
			case o.inOperation:
				return "in the operation"
			}
			return "in the reply"
		},
	}, {
		text:  "Can the reply to a quick write already say DONE?",
		guess: no, switched: answers{"QuickWritesReplyDone": yes},
		ask: func(s *scratch) string {
			done := false
			for i := range 5 {
				insert := s.start(s.HealthChecks.Insert(s.id, s.newCheck(fmt.Sprint("check-", i))))
				done = done || insert.Status == "DONE"
				s.finish(insert).mustBeAccepted()
			}
			return yesOrNo(done)
		},
	}, {
		text:  "Is a requestId recognised after its operation has ended?",
		guess: yes, switched: answers{"RequestIDsForgotten": no},
		ask: func(s *scratch) string {
			insert := s.HealthChecks.Insert(s.id, s.newCheck("check")).RequestId(uuid.NewString())
			first := s.try(insert)
			first.mustBeAccepted()
			again := s.try(insert)
			return yesOrNo(again.operation != nil && again.operation.Name == first.operation.Name)
		},
	}, {
		text:  "Is a requestId recognised on another request?",
		guess: yes, switched: answers{"RequestIDsForgotten": no},
		ask: func(s *scratch) string {
			id := uuid.NewString()
			s.do(s.HealthChecks.Insert(s.id, s.newCheck("first")).RequestId(id))
			if o := s.try(s.HealthChecks.Insert(s.id, s.newCheck("second")).RequestId(id)); o.reason != "" {
				return o.String()
			}
			return yesOrNo(!exists(s, s.HealthChecks.Get(s.id, s.name("second"))))
		},
	}, {
		text:  "What happens to a write while another to the same resource runs?",
		guess: accepted, switched: answers{"ConcurrentWritesConflict": refused("resourceNotReady")},
		ask: func(s *scratch) string {
			pool, one, two := s.pool(), s.vm("one"), s.vm("two")
			first := s.start(s.addToPool(pool, one))
			second, o := send(s, s.addToPool(pool, two))
			if o.reason == "" {
				s.stillRuns(first)
				o = s.finish(second)
			}
			return o.String()
		},
	}, {
		text:  "What happens to an unknown query parameter?",
		guess: refused("invalidParameter"),
		ask: func(s *scratch) string {
			_, o := send(s, s.Networks.Get(s.id, base(s.network)), googleapi.QueryParameter("nonsense", "1"))
			return o.String()
		},
	}, {
		text:  "How many bytes can a description have?",
		guess: "2048",
		ask: func(s *scratch) string {
			return limitAround(2048, func(size int) outcome {
				check := s.newCheck(fmt.Sprint("check-", size))
				check.Description = strings.Repeat("x", size)
				return s.try(s.HealthChecks.Insert(s.id, check))
			})
		},
	}}
}

func listQuestions() []question {
	// firstPage lists the first of three health checks.
	firstPage := func(s *scratch) (filter, token string) {
		for _, role := range []string{"a", "b", "c"} {
			s.check(role)
		}
		filter = "name eq " + s.prefix + "-.*"
		page := read(s, s.RegionHealthChecks.List(s.id, s.region).Filter(filter).MaxResults(1))
		if page.NextPageToken == "" {
			giveUp("the list has only one page")
		}
		return filter, page.NextPageToken
	}
	return []question{{
		text:  "Does a complete list carry a warning?",
		guess: no, switched: answers{"HarmlessListWarnings": yes},
		ask: func(s *scratch) string { return yesOrNo(read(s, s.Subnetworks.List(s.id, s.region)).Warning != nil) },
	}, {
		text:  "How many bytes can a filter have?",
		guess: "4096",
		ask: func(s *scratch) string {
			return limitAround(4096, func(size int) outcome {
				const start = "name eq x"
				_, o := send(s, s.Networks.List(s.id).Filter(start+strings.Repeat("x", max(0, size-len(start)))))
				return o
			})
		},
	}, {
		text:  "What happens to a maxResults over 500?",
		guess: accepted,
		ask: func(s *scratch) string {
			_, o := send(s, s.Networks.List(s.id).MaxResults(501))
			return o.String()
		},
	}, {
		text:  "Is a listing a snapshot, whose later pages show what has been deleted meanwhile?",
		guess: no,
		ask: func(s *scratch) string {
			filter, token := firstPage(s)
			s.do(s.RegionHealthChecks.Delete(s.id, s.region, s.name("c")))
			rest := read(s, s.RegionHealthChecks.List(s.id, s.region).Filter(filter).PageToken(token)).Items
			return yesOrNo(slices.ContainsFunc(rest, func(check *compute.HealthCheck) bool { return check.Name == s.name("c") }))
		},
	}, {
		text:  "What happens to a page token that comes with another filter?",
		guess: refused("invalid"),
		ask: func(s *scratch) string {
			_, token := firstPage(s)
			_, o := send(s, s.RegionHealthChecks.List(s.id, s.region).Filter("name eq .*").PageToken(token))
			return o.String()
		},
	}}
}

func quotaQuestions() []question {
	return []question{{
		text:  "Does a list cost as much quota as a get?",
		guess: yes,
		alone: true,
		ask: func(s *scratch) string {
			gets, _ := s.useUpQuota(func() error { return errorOf(s.Subnetworks.Get(s.id, s.region, base(s.subnet)).Do()) })
			lists, _ := s.useUpQuota(func() error { return errorOf(s.Subnetworks.List(s.id, s.region).Do()) })
			// GCE enforces a rate only roughly.
			if 2*lists > gets && 2*gets > lists {
				return yes
			}
			return fmt.Sprintf("no: the quota lasted for %d gets, or %d lists", gets, lists)
		},
	}, {
		text:  "Which quota does a wait for a regional operation draw on?",
		guess: "compute.googleapis.com/reads_per_region",
		alone: true,
		ask: func(s *scratch) string {
			insert := s.start(s.RegionHealthChecks.Insert(s.id, s.region, s.newCheck("check")))
			_, metric := s.useUpQuota(func() error { return errorOf(s.RegionOperations.Wait(s.id, s.region, insert.Name).Do()) })
			if metric == "" {
				giveUp("the refusal names no quota")
			}
			return metric
		},
	}}
}

func errorOf[T any](_ T, err error) error { return err }

// useUpQuota repeats a call from the start of a minute until it is refused, since only a refusal names the quota.
func (s *scratch) useUpQuota(call func() error) (calls int64, metric string) {
	const callers = 20
	s.sleep(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)))
	// GCE refills the quota when the minute ends.
	minute, cancel := context.WithTimeoutCause(s.ctx, 55*time.Second,
		errors.New("the quota outlasted the minute; lower the region's quota of reads, and ask again"))
	defer cancel()
	var made atomic.Int64
	calling, ctx := errgroup.WithContext(minute)
	for range callers {
		calling.Go(func() error {
			for ctx.Err() == nil {
				if err := call(); err != nil {
					return err
				}
				made.Add(1)
			}
			return context.Cause(ctx)
		})
	}
	err := calling.Wait()
	refusal, ok := errors.AsType[*googleapi.Error](err)
	if !ok || !isRateLimit(err) {
		must(err)
	}
	var body struct {
		Error struct {
			Details []struct{ Metadata map[string]string }
		}
	}
	must(json.Unmarshal([]byte(refusal.Body), &body))
	for _, detail := range body.Error.Details {
		metric = cmp.Or(metric, detail.Metadata["quota_metric"])
	}
	return made.Load(), metric
}
