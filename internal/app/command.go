// Package app is the reconciler process: its flags, its endpoints and the
// wiring of the controllers under leader election.
package app

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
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
	cmd.AddCommand(newPlanCommand(), newDoctorCommand())
	return cmd
}

// lowerGCPercent trades CPU, of which we use little, for memory, which is scarce on control-plane Nodes.
func lowerGCPercent() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
}

func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; the commands are plan and doctor; "+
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
