package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	compute "google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

const testProject = "scratch"

// world is an emulated project that has somebody else's resources too.
type world struct {
	*emulator.Emulator
	t       *testing.T
	project *project
	options options
	before  []string
}

func inWorld(t *testing.T, switches []string, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, options: options{project: testProject, zone: "us-central1-a", endpoint: emulator.Endpoint}}
		answers, err := emulator.ParseAnswers(switches...)
		w.must(err)
		w.Emulator = emulator.New(emulator.Config{
			Project: testProject, Answers: answers, Quotas: emulator.Quotas{RegionReads: 600, StaticAddresses: 8},
			Latency: emulator.Latency{Base: 50 * time.Millisecond, Operation: time.Second, CreateVM: 20 * time.Second, DeleteVM: 40 * time.Second},
		})
		defer w.Close()
		// As in recorded traffic, only writes to health checks are quick.
		for _, slow := range []string{"regionBackendServices.*", "targetPools.*", "instances.*", "forwardingRules.*"} {
			w.Inject(emulator.Fault{Method: slow, WritesOnly: true, DelayOperation: 10 * time.Second})
		}
		w.must(w.AddVMs(emulator.VM{Name: "ace-of-spades", Zone: w.options.zone}))
		w.must(w.TargetPools.Put(&compute.TargetPool{Name: "ace00000000000000000000000000000"}))
		w.must(w.HealthChecks.Put(&compute.HealthCheck{Name: "k8s2-7kpbhpki-l4-shared-hc"}))
		w.project, err = newProject(w.Client(), w.options)
		w.must(err)
		w.before = w.contents()
		test(w)
	})
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func linksOf[T any](items []*T, link func(*T) string) (links []string) {
	for _, item := range items {
		links = append(links, link(item))
	}
	return links
}

// contents asks the emulator itself, so that it shows a kind that the sweep has forgotten.
func (w *world) contents() []string {
	manager := func(m *compute.InstanceGroupManager) string { return m.SelfLink }
	return slices.Concat(
		w.LoadBalancerResources(),
		linksOf(w.Instances.List(""), func(vm *compute.Instance) string { return vm.SelfLink }),
		linksOf(w.Disks.List(""), func(disk *compute.Disk) string { return disk.SelfLink }),
		linksOf(w.Routes.List(""), func(route *compute.Route) string { return route.SelfLink }),
		linksOf(w.Networks.List(""), func(network *compute.Network) string { return network.SelfLink }),
		linksOf(w.Subnetworks.List(""), func(subnet *compute.Subnetwork) string { return subnet.SelfLink }),
		linksOf(w.InstanceTemplates.List(""), func(template *compute.InstanceTemplate) string { return template.SelfLink }),
		linksOf(w.InstanceGroupManagers.List(""), manager), linksOf(w.RegionInstanceGroupManagers.List(""), manager))
}

func (w *world) expectAsBefore() {
	w.t.Helper()
	time.Sleep(10 * time.Minute) // An operation that was overlooked has ended by then.
	if diff := cmp.Diff(w.before, w.contents()); diff != "" {
		w.t.Errorf("the project has changed (-before +after):\n%s", diff)
	}
}

func (w *world) run(ctx context.Context, typed string) (output string, err error) {
	var out strings.Builder
	err = run(ctx, w.project, w.options, strings.NewReader(typed), &out)
	return out.String(), err
}

func expectWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, want := range words {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestEveryQuestionUnderBothAnswers(t *testing.T) {
	for name, switches := range map[string][]string{"guesses": nil, "other answers": emulator.AnswerNames()} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, switches, func(w *world) { w.expectAnswers(allQuestions(), switches) })
		})
	}
}

// With every switch on at once, two questions could each follow the other's switch unnoticed.
func TestEachSwitchAloneChangesItsQuestions(t *testing.T) {
	for _, name := range emulator.AnswerNames() {
		t.Run(name, func(t *testing.T) {
			questions := slices.DeleteFunc(allQuestions(), func(q question) bool { return q.switched[name] == "" })
			if len(questions) == 0 {
				t.Fatal("no question asks about this switch")
			}
			inWorld(t, []string{name}, func(w *world) { w.expectAnswers(questions, []string{name}) })
		})
	}
}

func (w *world) expectAnswers(questions []question, switches []string) {
	prefix := newPrefix()
	ours := namedAfter(prefix)
	w.OnWrite(func(write emulator.Write) {
		if !ours(base(write.Path)) {
			w.t.Errorf("%s of %s, which is not named after %s", write.Method, write.Path, prefix)
		}
		for _, rule := range w.Firewalls.List("") {
			if slices.Contains(rule.SourceRanges, "0.0.0.0/0") || slices.Contains(rule.SourceRanges, "::/0") {
				w.t.Errorf("the firewall rule %s is open to the internet", rule.Name)
			}
		}
	})
	results, err := askAll(w.t.Context(), w.project, prefix, questions, func(result) {})
	w.must(errors.Join(err, cleanUp(w.t.Context(), w.project, prefix, io.Discard)))
	if len(results) != len(questions) || len(results) > maxQuestions {
		w.t.Errorf("%d results for %d questions", len(results), len(questions))
	}
	for _, r := range results {
		want := r.guess
		for name, answer := range r.switched {
			if slices.Contains(switches, name) {
				want = answer
			}
		}
		if r.answer != want || r.err != nil {
			w.t.Errorf("%s Got %q and the error %v, want %q", r.text, r.answer, r.err, want)
		}
	}
	w.expectAsBefore()
}

func TestNothingIsCalledUntilTheProjectIsTyped(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		for _, typed := range []string{"", "\n", "yes\n", testProject + "-2\n"} {
			output, err := w.run(w.t.Context(), typed)
			expectWords(w.t, output, "less than 1 US dollar", "CLEAN=ace")
			if calls := w.Counts().Of("", ""); err == nil || calls > 0 {
				w.t.Errorf("after %q there were %d calls, and the error %v", typed, calls, err)
			}
		}
	})
}

func TestTheReportSaysWhatDiffers(t *testing.T) {
	inWorld(t, []string{"DeletedVMsTakeRoutes"}, func(w *world) {
		w.options.only = "DELETED vm"
		output, err := w.run(w.t.Context(), " "+testProject+"\r\n")
		w.must(err)
		expectWords(w.t, output, "Does a route go with its deleted VM?\n  GCE:      yes\n  emulator: no\n",
			"--answers=DeletedVMsTakeRoutes", "2 as guessed, 1 as under a switch, 0 that", "Nothing is left.")

		w.options.only = "member is added again"
		output, err = w.run(w.t.Context(), testProject)
		w.must(err)
		expectWords(w.t, output, "refused (memberAlreadyExists)\n             GCE said: Resource ")

		w.SetMaxDisks("c3-standard-4", 16)
		w.options.only = "maximumPersistentDisks"
		output, err = w.run(w.t.Context(), testProject)
		expectWords(w.t, output, "c3-standard-4 16\n", "No switch gives GCE's answer.")
		if err == nil {
			w.t.Error("an answer that the emulator cannot give is no failure")
		}
	})
}

func TestALoadBalancerThatReadsBackChangedFailsItsLife(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		ctx, stop := context.WithCancel(w.t.Context())
		defer stop()
		// This plays a GCE that stores another port than it was sent.
		go wait.UntilWithContext(ctx, func(context.Context) {
			for _, check := range w.HTTPHealthChecks.List("") {
				check.Port = 1
				_ = w.HTTPHealthChecks.Put(check) // Its name is valid.
			}
		}, 40*time.Millisecond)
		w.options.only = "on a target pool"
		output, _ := w.run(ctx, testProject)
		expectWords(w.t, output, "GCE:      no: a restart wrote")
	})
}

func TestARefusalForAnotherReasonIsNoAnswer(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.options.only = "among a rule's ports"
		w.ClearFaults()
		w.Inject(emulator.Fault{Method: "forwardingRules.insert", Status: 403})
		output, err := w.run(w.t.Context(), testProject)
		expectWords(w.t, output, "and 2 with no answer", "Nothing is left.")
		if err == nil {
			w.t.Error("a question with no answer is no failure")
		}
		w.expectAsBefore()
	})
}

func TestAnInterruptAtAnyWriteLeavesNothing(t *testing.T) {
	for _, only := range []string{"dual-stack load balancer", "deleting a member that has no VM"} {
		for at, finished := int64(1), false; !finished; at++ {
			inWorld(t, []string{"HiddenUntilReady"}, func(w *world) {
				// An insert is still running, and unseen, long after the rest could have been deleted.
				w.ClearFaults()
				w.Inject(emulator.Fault{Method: "*.insert", DelayOperation: 90 * time.Second})
				ctx, interrupt := context.WithCancel(w.t.Context())
				defer interrupt()
				var writes atomic.Int64
				w.OnWrite(func(emulator.Write) {
					if writes.Add(1) == at {
						interrupt()
					}
				})
				w.options.only = only
				output, _ := w.run(ctx, testProject)
				finished = ctx.Err() == nil
				expectWords(w.t, output, "Nothing is left.")
				w.expectAsBefore()
			})
		}
	}
}

func TestWhatCannotBeDeletedIsReportedAndCleanedLater(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.options.only = "two rules hold"
		w.ClearFaults()
		w.Inject(emulator.Fault{Method: "targetPools.delete", Status: 503})
		_, err := w.run(w.t.Context(), testProject)
		if err == nil {
			w.t.Fatal("a pool is left, and the run succeeds")
		}
		expectWords(w.t, err.Error(), "cost money", "-pool")

		w.ClearFaults()
		_, w.options.clean, _ = strings.Cut(err.Error(), "CLEAN=")
		w.must(w.options.validate())
		_, err = w.run(w.t.Context(), "")
		w.must(err)
		w.expectAsBefore()
	})
}

func TestBadOptionsAreExplained(t *testing.T) {
	const zone = "us-central1-a"
	for o, want := range map[options]string{
		{zone: zone}:                                     "name a scratch project",
		{project: "a b", zone: zone}:                     "name a scratch project",
		{project: "p", zone: "us-central1"}:              "not a zone",
		{project: "p", zone: zone, endpoint: "x; y"}:     "must be a plain URL",
		{project: "p", zone: zone, clean: "a"}:           "not the prefix of a run",
		{project: "p", zone: zone, only: "no such text"}: "no question contains",
	} {
		if err := o.validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", o, err, want)
		}
	}
}
