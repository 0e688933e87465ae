// Package app is the reconciler process: its flags, its endpoints and the
// wiring of the controllers under leader election.
package app

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/internal/app/logging"
)

const component = "gce-reconciler"

// NewCommand returns the root command. It runs until its context ends, and has
// already reported any error that it returns.
func NewCommand() *cobra.Command {
	o := newOptions()
	cmd := &cobra.Command{
		Use:          "reconciler",
		Short:        "Keep Nodes, routes, volumes and load balancers in step with Compute Engine",
		Version:      version(),
		Args:         noArguments,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.validate(); err != nil {
				return err
			}
			if err := logging.CaptureKlog(cmd.ErrOrStderr(), o.verbosity); err != nil {
				return err
			}
			log := logging.New(cmd.ErrOrStderr(), o.verbosity)
			lowerGCPercent()
			cmd.SilenceErrors = true // From here on, every line is JSON.
			if err := run(cmd.Context(), o, log); err != nil {
				log.Error("Exiting", zap.Error(err))
				return err
			}
			log.Info("Stopped")
			return nil
		},
	}
	o.addFlags(cmd.Flags())
	cmd.CompletionOptions.DisableDefaultCmd = true
	cmd.AddCommand(newPlanCommand(), newDoctorCommand(), newExplainCommand(), newVersionCommand())
	shortenHelp(cmd)
	return cmd
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: noArguments,
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "reconciler version", version()) },
	}
}

// shortenHelp moves all but the commonest flags from --help to `reconciler help flags`.
func shortenHelp(root *cobra.Command) {
	root.AddCommand(&cobra.Command{Use: "flags", Short: "Every flag of the controller", Long: root.Flags().FlagUsages()})
	common := []string{"cloud-config", "cluster-cidr", "cluster-name", "kubeconfig", "lb-backend-services", "lb-drift", "v", "help", "version"}
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		root.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = !slices.Contains(common, f.Name) })
		help(cmd, args)
	})
}

// lowerGCPercent trades CPU, of which we use little, for memory, which is scarce on control-plane Nodes.
func lowerGCPercent() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
}

func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; the commands are plan, doctor, explain and version; "+
			"write a switch as --flag=false, and a list without spaces", args[0])
	}
	return nil
}

// version is what the Go toolchain stamped from the checkout's tag or commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func userAgent() string { return component + "/" + version() }
