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
	// under holds what it returns with one of the emulator's switches on. A question that no switch
	// changes is about a limit that the product stays within, or about something that it never does.
	under answers
	// alone is for a question that would disturb the others.
	alone bool
	ask   func(*scratch) string
}

// answers is keyed by the name of a field of emulator.Answers.
type answers map[string]string

func allQuestions() []question {
	return slices.Concat(
		operationQuestions(), listQuestions(), memberQuestions(), deletedVMQuestions(), addressQuestions(), ruleQuestions(),
		backendQuestions(), networkQuestions(), ipv6Questions(), managedGroupQuestions(), lives(), quotaQuestions())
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
	err    error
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

func (r result) differs() bool { return r.err == nil && r.answer != r.guess }

func (r result) progress() string {
	switch {
	case r.err != nil:
		return "no answer  " + r.text
	case r.differs():
		return "DIFFERS    " + r.text + " " + r.answer
	}
	return "as guessed " + r.text + " " + r.answer
}

// switchFor returns the switch under which the emulator gives this answer, or "".
func (r result) switchFor() string {
	for name, answer := range r.under {
		if answer == r.answer {
			return name
		}
	}
	return ""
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
			fmt.Fprintf(out, "\n%s\n  GCE:      %s\n  emulator: %s\n  The emulator agrees with --answers=%s.\n", r.text, r.answer, r.guess, r.switchFor())
		default:
			unmodelled++
			fmt.Fprintf(out, "\n%s\n  GCE:      %s\n  emulator: %s\n  No switch gives GCE's answer.\n", r.text, r.answer, r.guess)
		}
	}
	fmt.Fprintf(out, "\n%d as guessed, %d as under a switch, %d that the emulator cannot give, and %d with no answer.\n",
		same, modelled, unmodelled, unanswered)
	if unknown := unmodelled + unanswered; unknown > 0 {
		return fmt.Errorf("%d questions have no answer that gce-reconciler is tested under", unknown)
	}
	return nil
}
