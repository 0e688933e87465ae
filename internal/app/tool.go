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
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gce-reconciler/gce-reconciler/internal/app/logging"
)

// exitStatus is an outcome that a tool has explained in its output.
type exitStatus int

const (
	exitFailed exitStatus = 1
	// exitFindings means that a plan has changes, that doctor has warnings, or that explain has found something.
	exitFindings exitStatus = 2
	// exitDisruption means that a plan of manifests stops traffic, changes an IP or refuses a Service.
	exitDisruption exitStatus = 3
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
	output                       string
	timeout                      time.Duration
	context, namespace, workload string
	// prepare, if set, reads the tool's own arguments before anything is asked of a server.
	prepare func(cmd *cobra.Command, args []string) error
	inspect func(*process, context.Context) (result, exitStatus, error)
}

func (t *tool) command(cmd *cobra.Command) *cobra.Command {
	t.options = newOptions()
	controllers := pflag.NewFlagSet(component, pflag.ContinueOnError)
	t.addFlags(controllers)
	controllers.VisitAll(func(f *pflag.Flag) { f.Hidden = f.Name != "kubeconfig" && f.Name != "cloud-config" })
	controllers.Lookup("kubeconfig").Usage = "Path to a kubeconfig. Defaults to $KUBECONFIG, then ~/.kube/config."

	t.flags = cmd.Flags()
	t.flags.SetNormalizeFunc(controllers.GetNormalizeFunc())
	t.flags.AddFlagSet(controllers)
	t.flags.StringVar(&t.context, "context", "", "The kubeconfig's context to use.")
	t.flags.StringVar(&t.workload, "from", "",
		"Take the flags and gce.conf from deployment/NAME or daemonset/NAME in kube-system, or from NAMESPACE/KIND/NAME.")
	t.flags.StringVarP(&t.output, "output", "o", "text", "The format: text or json.")
	t.flags.DurationVar(&t.timeout, "timeout", t.timeout, "How long it may take in all.")
	cmd.Long += "\n\nIt also takes the controller's flags, which `reconciler help flags` lists. They override those of --from."
	cmd.RunE = t.run
	if cmd.Args == nil {
		cmd.Args = noArguments
	}
	return cmd
}

func (t *tool) addNamespaceFlag(usage string) {
	t.flags.StringVarP(&t.namespace, "namespace", "n", "", usage)
}

// defaultNamespace is that of --namespace, or else the context's.
func (t *tool) defaultNamespace() string {
	// A kubeconfig that cannot be read is reported when it is needed for the server.
	ofContext, _, _ := t.kubeLoader.Namespace()
	return cmp.Or(t.namespace, ofContext, metav1.NamespaceDefault)
}

func (t *tool) run(cmd *cobra.Command, args []string) error {
	debug.SetTraceback("crash") // A panic would otherwise exit with 2, which has a meaning here.
	if err := t.complete(cmd, args); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), t.timeout)
	defer cancel()
	p, err := t.newProcess(ctx, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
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

// complete checks the tool's own flags and arguments.
func (t *tool) complete(cmd *cobra.Command, args []string) error {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = t.kubeconfig, nil // A migration would copy a file.
	overrides := &clientcmd.ConfigOverrides{CurrentContext: t.context}
	overrides.ClusterInfo.Server = t.master
	t.kubeLoader = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	var errs []error
	t.output = strings.ToLower(t.output)
	if t.output != "text" && t.output != "json" {
		errs = append(errs, fmt.Errorf("--output must be text or json, not %.40q", t.output))
	}
	if t.timeout <= 0 {
		errs = append(errs, errors.New("--timeout must be above 0"))
	}
	if t.prepare != nil {
		errs = append(errs, t.prepare(cmd, args))
	}
	return errors.Join(errs...)
}

// newProcess discards the log unless --v asks for it. In a plan, the controllers log writes that were never sent.
func (t *tool) newProcess(ctx context.Context, stderr io.Writer) (p *process, err error) {
	logs := stderr
	if t.verbosity < logging.DebugVerbosity {
		logs = io.Discard
	}
	if err := logging.CaptureKlog(logs, t.verbosity); err != nil {
		return nil, err
	}
	p = &process{options: t.options, log: logging.New(logs, t.verbosity).Named("read-only"), metrics: newRegistry()}
	if t.workload != "" {
		if p.conf, err = t.takeInstalled(ctx, t.workload); err != nil {
			return nil, fmt.Errorf("taking the settings from %s: %w\n--from names another workload, and --cloud-config a file", t.workload, err)
		}
	}
	return p, t.validate()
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
