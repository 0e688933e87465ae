// Command bench measures what a cloud controller manager costs in GCE calls,
// time and memory, on a real API server and the GCE emulator.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The contenders' names.
const (
	ours      = "gce-reconciler"
	peer      = "peer"
	peerTuned = "peer, tuned"
)

type settings struct {
	peer, tuning     string
	stories, who     *regexp.Regexp
	out, profiles    string
	idle, storyLimit time.Duration
	runs             int
}

// contender is a binary and its flags. An empty binary is the one built from this tree.
type contender struct {
	name, binary string
	args         []string
}

func parseFlags() settings {
	s := settings{stories: regexp.MustCompile(""), who: regexp.MustCompile("")}
	flag.StringVar(&s.peer, "peer", "", "Another cloud-controller-manager binary to run through the same scenarios.")
	flag.StringVar(&s.tuning, "peer-tuning", "--concurrent-node-syncs=32 --concurrent-service-syncs=10 --kube-api-qps=1000 --kube-api-burst=2000",
		"Flags for the peer's second run. Empty leaves that run out.")
	flag.TextVar(s.stories, "only", s.stories, "Run the stories whose name matches: "+storyNames()+".")
	flag.TextVar(s.who, "who", s.who, "Run the contenders whose name matches.")
	flag.StringVar(&s.out, "out", "bin/bench", "Write OUT.json, OUT.md and OUT.svg. Runs that are already in OUT.json count too.")
	flag.IntVar(&s.runs, "runs", 1, "How often to play each story. The table has the median of each figure.")
	flag.StringVar(&s.profiles, "profiles", "", "A directory for heap and CPU profiles of gce-reconciler. Profiling slows it.")
	flag.DurationVar(&s.idle, "idle", 5*time.Minute, "How long to watch an idle cluster; 0 leaves that out. cloud-provider-gcp's slowest loop takes 5m.")
	flag.DurationVar(&s.storyLimit, "limit", 30*time.Minute, "When to give up on one story.")
	flag.Parse()
	return s
}

func (s settings) contenders() []contender {
	all := []contender{{name: ours}}
	if s.peer != "" {
		all = append(all, contender{name: peer, binary: s.peer})
	}
	if s.peer != "" && s.tuning != "" {
		all = append(all, contender{peerTuned, s.peer, strings.Fields(s.tuning)})
	}
	return all
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, parseFlags())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) error {
	var failures []error
	// The contenders take turns, so that a change in the machine's speed meets them alike.
	for _, story := range slices.Repeat(stories(), max(s.runs, 0)) {
		for _, c := range s.contenders() {
			if !s.stories.MatchString(story.name) || !s.who.MatchString(c.name) || !story.suits(c, s) || ctx.Err() != nil {
				continue
			}
			fmt.Printf("%s: %s\n", story.name, c.name)
			if err := play(ctx, s, story, c); err != nil {
				failures = append(failures, fmt.Errorf("%s, %s: %w", story.name, c.name, err))
			}
		}
	}
	table, err := save(s.out)
	fmt.Print("\n", table)
	return errors.Join(append(failures, err)...)
}
