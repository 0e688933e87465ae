// Command conformance asks Compute Engine each question that the emulator answers by a guess,
// and takes one load balancer of each kind through a short life. It needs a scratch project.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"golang.org/x/oauth2"

	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
)

// A prefix is hexadecimal and starts with "a", so that the name of a load balancer can start with it too.
var validPrefix = regexp.MustCompile(`^ace[0-9a-f]{10}$`)

func newPrefix() string { return fmt.Sprintf("ace%010x", rand.Int64N(1<<40)) }

type options struct {
	project, zone, endpoint string
	// only selects questions by their text.
	only string
	// clean is the prefix of an earlier run, whose leftovers are to be deleted.
	clean string
}

func main() {
	var o options
	flag.StringVar(&o.project, "project", "", "The ID of a scratch project.")
	flag.StringVar(&o.zone, "zone", "us-central1-a", "The zone to work in.")
	flag.StringVar(&o.endpoint, "api-endpoint", "", "The URL of the Compute API, if it is not Google's.")
	flag.StringVar(&o.only, "only", "", "Ask only the questions that contain these words.")
	flag.StringVar(&o.clean, "clean", "", "Ask nothing, but delete what the run with this prefix has left.")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// The first signal starts the clean-up. A second one ends the process, unless it is from a closing terminal.
	context.AfterFunc(ctx, func() {
		signal.Ignore(syscall.SIGHUP)
		stop()
		fmt.Fprintln(os.Stderr, "\nStopping. Wait for the clean-up, which can take several minutes.")
	})
	// An interrupt also ends a program that reads our output, and the clean-up must outlive it.
	signal.Ignore(syscall.SIGPIPE)
	if err := connectAndRun(ctx, o); err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func connectAndRun(ctx context.Context, o options) error {
	if err := o.validate(); err != nil {
		return err
	}
	var conf gceconf.Config
	conf.UseDefaultCredentials()
	// The clean-up needs tokens after an interrupt too.
	lasting := context.WithoutCancel(ctx)
	tokens, err := conf.TokenSource(lasting)
	if err != nil {
		return fmt.Errorf("%w\nRun \"gcloud auth application-default login\" first", err)
	}
	p, err := newProject(oauth2.NewClient(lasting, tokens), o)
	if err != nil {
		return err
	}
	return run(ctx, p, o, os.Stdin, os.Stdout)
}

func (o options) validate() error {
	switch {
	case !regexp.MustCompile(`^([a-z0-9.-]+:)?[a-z][-a-z0-9]*$`).MatchString(o.project):
		return errors.New("name a scratch project by its ID, as in: make conformance PROJECT=my-scratch-project")
	case !regexp.MustCompile(`^[a-z]+-[a-z]+[0-9]+-[a-z]$`).MatchString(o.zone):
		return fmt.Errorf("%q is not a zone such as us-central1-a", o.zone)
	case o.endpoint != "" && !regexp.MustCompile(`^https?://[-\w.:/]+/compute/v1/?$`).MatchString(o.endpoint):
		return errors.New("the API's endpoint must be a plain URL that ends in /compute/v1/")
	case o.clean != "" && !validPrefix.MatchString(o.clean):
		return fmt.Errorf("%q is not the prefix of a run, which is \"ace\" and ten hexadecimal digits", o.clean)
	case len(selectQuestions(o.only)) == 0:
		return fmt.Errorf("no question contains %q", o.only)
	}
	return nil
}

const notice = `This asks questions of the project %[2]s, in %[3]s, at %[4]s.
You have chosen %[1]d of them. Allow two hours for the whole suite.

It makes a VPC network of its own, and in it a few e2-micro VMs, disks, addresses
and load balancers at a time. No port is opened to the internet.
By list prices that should cost less than 1 US dollar.
The last questions use up the region's read quota for three minutes, so use a scratch project.

Every name is made from the prefix %[5]s. All of it is deleted at the end, or after Ctrl-C.
If this process is killed, clean up with: %[6]s

Type the project's ID to go on: `

func run(ctx context.Context, p *project, o options, in io.Reader, out io.Writer) error {
	if o.clean != "" {
		return cleanUp(ctx, p, o.clean, out)
	}
	prefix, selected := newPrefix(), selectQuestions(o.only)
	fmt.Fprintf(out, notice, len(selected), p.id, p.zone, p.BasePath, prefix, cleanCommand(p, prefix))
	if typed := readLine(ctx, in); strings.TrimSpace(typed) != p.id {
		return errors.New("that is not the project's ID, so nothing was made")
	}
	fmt.Fprintln(out)
	results, err := askAll(ctx, p, prefix, selected, func(r result) { fmt.Fprintln(out, r.progress()) })
	return errors.Join(err, report(out, results), cleanUp(context.WithoutCancel(ctx), p, prefix, out))
}

// readLine returns nothing if ctx ends first.
func readLine(ctx context.Context, in io.Reader) string {
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // A line that is cut short is compared like any other.
		typed <- line
	}()
	select {
	case line := <-typed:
		return line
	case <-ctx.Done():
		return ""
	}
}

func cleanUp(ctx context.Context, p *project, prefix string, out io.Writer) error {
	fmt.Fprintf(out, "\nDeleting what is named after %s.\n", prefix)
	if err := (&scratch{project: p, ctx: ctx, prefix: prefix}).sweep(); err != nil {
		return fmt.Errorf("resources may be left, and cost money: %w\nTry again with: %s", err, cleanCommand(p, prefix))
	}
	fmt.Fprintln(out, "Nothing is left.")
	return nil
}

func cleanCommand(p *project, prefix string) string {
	command := fmt.Sprintf("make conformance PROJECT=%s ZONE=%s", p.id, p.zone)
	if p.endpoint != "" {
		command += " API_ENDPOINT=" + p.endpoint
	}
	return command + " CLEAN=" + prefix
}
