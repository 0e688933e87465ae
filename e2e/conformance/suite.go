package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// atOnce keeps the questions within the quotas of a new project, such as 8 static addresses.
const atOnce = 3

// A question is one of the emulator's guesses.
type question struct {
	text string
	// guess is what ask returns on the emulator.
	guess string
	// switched holds what it returns with one of the emulator's switches on. A question that no switch
	// changes is about a limit that the product stays within, or about something that it never does.
	switched answers
	// byChance is for a question that GCE may answer differently each time.
	byChance bool
	// alone is for a question that would disturb the others.
	alone bool
	ask   func(*scratch) string
}

// answers is keyed by the name of a field of emulator.Answers.
type answers map[string]string

// allQuestions leaves out these guesses, on which the product does not depend:
//   - GCE refuses an unknown field in a body, and a body of over 4 MiB. The SDK sends neither.
//   - A page has at most 500 items, and a filter is charged for what it discards. That takes thousands of resources to see.
//   - A failed operation's requestId is recognised too. No write is known to fail only in its operation.
//   - A global operation's wait draws on global reads. Asking would use up the quota of the whole project.
//   - One patch can swap a firewall rule's service accounts for tags. The suite has no service account.
//
// It also reads maximumPersistentDisks without attaching that many disks, to see if the boot disk counts.
func allQuestions() []question {
	return slices.Concat(
		operationQuestions(), listQuestions(), memberQuestions(), deletedVMQuestions(), addressQuestions(), ruleQuestions(),
		backendQuestions(), networkQuestions(), ipv6Questions(), managedGroupQuestions(), lifeQuestions(), quotaQuestions())
}

func selectQuestions(words string) []question {
	return slices.DeleteFunc(allQuestions(), func(q question) bool {
		return !strings.Contains(strings.ToLower(q.text), strings.ToLower(words))
	})
}

// questionPrefix gives each question names of its own. Two hexadecimal digits allow maxQuestions.
func questionPrefix(runPrefix string, index int) string {
	return fmt.Sprintf("%s%02x", runPrefix, index)
}

const maxQuestions = 256

// result is an answer or, if err is set, the reason why there is none.
type result struct {
	question
	answer string
	// refusal is the message of GCE's last refusal, if there was one.
	refusal string
	err     error
}

// askAll returns the results of the questions that it began. It leaves the run's network for the caller to delete.
func askAll(ctx context.Context, p *project, prefix string, questions []question, progress func(result)) ([]result, error) {
	run := scratch{project: p, ctx: ctx, prefix: prefix}
	if err := attempt(run.makeNetwork); err != nil {
		return nil, fmt.Errorf("making the network: %w", err)
	}
	results := make([]result, 0, len(questions))
	var asking errgroup.Group
	asking.SetLimit(atOnce)
	var printing sync.Mutex
	for i, q := range questions {
		if q.alone {
			_ = asking.Wait() // No goroutine returns an error.
		}
		if ctx.Err() != nil {
			break
		}
		results = append(results, result{question: q})
		r, s := &results[i], run
		s.prefix = questionPrefix(prefix, i)
		asking.Go(func() error {
			r.err = attempt(func() { r.answer = q.ask(&s) })
			r.refusal = s.lastRefusal
			_ = s.sweep() // This only frees quota. The sweep of the whole run reports what is left.
			printing.Lock()
			defer printing.Unlock()
			progress(*r)
			return nil
		})
	}
	_ = asking.Wait()
	return results, context.Cause(ctx)
}

func (r result) differs() bool { return r.err == nil && r.answer != r.guess && !r.byChance }

func (r result) progress() string {
	if r.err != nil {
		return "no answer  " + r.text
	}
	line := "as guessed " + r.text + " " + r.answer
	if r.answer != r.guess {
		line = "DIFFERS    " + r.text + " " + r.answer
	}
	if r.refusal != "" {
		line += "\n             GCE said: " + r.refusal
	}
	return line
}

// switchFor returns the switch under which the emulator gives this answer, or "".
func (r result) switchFor() string {
	for name, answer := range r.switched {
		if answer == r.answer {
			return name
		}
	}
	return ""
}

func (r result) bothAnswers() string {
	return fmt.Sprintf("\n%s\n  GCE:      %s\n  emulator: %s\n", r.text, r.answer, r.guess)
}

// report fails unless every answer is one that the product is tested under.
func report(out io.Writer, results []result) error {
	var same, modelled, unmodelled, unanswered int
	for _, r := range results {
		switch {
		case r.err != nil:
			unanswered++
			fmt.Fprintf(out, "\n%s\n  no answer: %v\n", r.text, r.err)
		case !r.differs():
			same++
		case r.switchFor() != "":
			modelled++
			fmt.Fprintf(out, "%s  The emulator agrees with --answers=%s.\n", r.bothAnswers(), r.switchFor())
		default:
			unmodelled++
			fmt.Fprintf(out, "%s  No switch gives GCE's answer.\n", r.bothAnswers())
		}
	}
	fmt.Fprintf(out, "\n%d as guessed, %d as under a switch, %d that the emulator cannot give, and %d with no answer.\n",
		same, modelled, unmodelled, unanswered)
	if unknown := unmodelled + unanswered; unknown > 0 {
		return fmt.Errorf("%d questions have no answer that gce-reconciler is tested under", unknown)
	}
	return nil
}
