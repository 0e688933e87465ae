package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gce-reconciler/gce-reconciler/internal/app/logging"
)

// exitStatus is an outcome that a tool has explained in its output.
type exitStatus int

const (
	exitFailed exitStatus = 1
	// exitFindings means that a plan has changes, or that doctor has warnings.
	exitFindings exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// ExitCode returns the code with which to exit after the command has returned err.
func ExitCode(err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	} else if err != nil {
		return int(exitFailed)
	}
	return 0
}

// result is what a tool prints, as text or as JSON.
type result interface{ WriteText(io.Writer) error }

// tool is a subcommand that takes the controller's flags and only reads.
type tool struct {
	*options
	output  string
	timeout time.Duration
	inspect func(*process, context.Context) (result, exitStatus, error)
}

func (t *tool) command(cmd *cobra.Command) *cobra.Command {
	t.options = newOptions()
	t.addFlags(cmd.Flags())
	cmd.Flags().StringVarP(&t.output, "output", "o", "text", "The format: text or json.")
	cmd.Flags().DurationVar(&t.timeout, "timeout", t.timeout, "How long it may take in all.")
	cmd.Args, cmd.RunE = noArguments, t.run
	return cmd
}

func (t *tool) run(cmd *cobra.Command, _ []string) error {
	debug.SetTraceback("crash") // A panic would otherwise exit with 2, which has a meaning here.
	p, err := t.newProcess(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), t.timeout)
	defer cancel()
	found, status, err := t.inspect(p, ctx)
	err = cmp.Or(context.Cause(cmd.Context()), err)
	if err != nil {
		return err
	}
	if err := t.print(cmd.OutOrStdout(), found); err != nil || status == 0 {
		return err
	}
	cmd.SilenceErrors = true
	return status
}

// newProcess discards the log unless --v asks for it. In a plan, the controllers log writes that were never sent.
func (t *tool) newProcess(stderr io.Writer) (*process, error) {
	errs := []error{t.validate()}
	t.output = strings.ToLower(t.output)
	if t.output != "text" && t.output != "json" {
		errs = append(errs, fmt.Errorf("--output must be text or json, not %.40q", t.output))
	}
	if t.timeout <= 0 {
		errs = append(errs, errors.New("--timeout must be above 0"))
	}
	if t.verbosity < logging.DebugVerbosity {
		stderr = io.Discard
	}
	errs = append(errs, logging.CaptureKlog(stderr, t.verbosity))
	log := logging.New(stderr, t.verbosity).Named("read-only")
	return &process{options: t.options, log: log, metrics: newRegistry()}, errors.Join(errs...)
}

func (t *tool) print(out io.Writer, found result) error {
	if t.output == "text" {
		return found.WriteText(out)
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(found)
}
