// Command gce-emulator serves an emulated Compute Engine API and metadata server.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var cfg emulator.Config
	var listen, roleFile string
	var answers []string
	cmd := &cobra.Command{
		Use:          "gce-emulator",
		Short:        "Serve an emulated Compute Engine API and metadata server",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cfg.AutoNetwork && !cmd.Flags().Changed("subnetwork") {
				cfg.Subnetwork = cfg.Network
			}
			if err := complete(&cfg, answers, roleFile); err != nil {
				return err
			}
			return serve(cmd.Context(), listen, cfg, cmd.OutOrStdout())
		},
	}
	f := cmd.Flags()
	f.StringVar(&listen, "listen", "127.0.0.1:8080", "address to serve on; whoever can reach it controls the emulator")
	f.StringVar(&cfg.Project, "project", "proj", "project that holds the VMs")
	f.StringVar(&cfg.NetworkProject, "network-project", "", "host project of a shared VPC (default --project)")
	f.StringSliceVar(&cfg.OtherProjects, "other-projects", nil, "further projects, which start empty")
	f.StringVar(&cfg.Region, "region", "", "region (default that of the first zone, or us-central1)")
	f.StringSliceVar(&cfg.Zones, "zones", nil, "full zone names (default the region's a, b, c and f)")
	f.BoolVar(&cfg.AIZone, "ai-zone", false, "add the region's AI zone, ai1a")
	f.StringSliceVar(&cfg.UnusableZones, "unusable-zones", nil, "zones that are listed, but refuse every call")
	f.StringVar(&cfg.Network, "network", "net", "name of the network")
	f.StringVar(&cfg.Subnetwork, "subnetwork", "sub", "name of the subnetwork; with --auto-network, the network's name unless set")
	f.BoolVar(&cfg.LegacyNetwork, "legacy-network", false, "make the network a legacy one, with no subnetworks")
	f.BoolVar(&cfg.AutoNetwork, "auto-network", false, "make the network an auto-mode one, in 10.128.0.0/9")
	f.StringVar(&cfg.IPv6, "ipv6", "", "make the subnetwork a dual-stack one, with the access type EXTERNAL or INTERNAL")
	f.DurationVar(&cfg.Latency.Base, "latency", 0, "time that every call takes")
	f.DurationVar(&cfg.Latency.PerItem, "latency-per-item", 0, "extra time for each listed item")
	f.DurationVar(&cfg.Latency.Operation, "operation-duration", 0, "time from a write to its effect")
	f.DurationVar(&cfg.Latency.CreateVM, "vm-create-duration", 0, "time that a managed group takes to create a VM")
	f.DurationVar(&cfg.Latency.BootVM, "vm-boot-duration", 0, "time for which a new VM is PROVISIONING and STAGING")
	f.DurationVar(&cfg.Latency.DeleteVM, "vm-delete-duration", 0, "time that a managed group takes to delete a VM")
	f.BoolVar(&cfg.Latency.Realistic, "realistic-timing", false, "add random times such as real projects see")
	f.Uint64Var(&cfg.Latency.Seed, "seed", 0, "seed of --realistic-timing and --answers=random")
	f.StringSliceVar(&answers, "answers", nil,
		`guesses to answer the other way: "random", or any of `+strings.Join(emulator.AnswerNames(), ", "))
	f.StringVar(&roleFile, "iam-role", "", "role file whose permissions are all that callers have (default all)")
	f.IntVar(&cfg.Quotas.RegionReads, "quota-region-reads", 0, "zonal and regional reads a minute (0 is no limit)")
	f.IntVar(&cfg.Quotas.RegionWrites, "quota-region-writes", 0, "zonal and regional writes a minute (0 is no limit)")
	f.IntVar(&cfg.Quotas.GlobalReads, "quota-global-reads", 0, "global reads a minute (0 is no limit)")
	f.IntVar(&cfg.Quotas.GlobalWrites, "quota-global-writes", 0, "global writes a minute (0 is no limit)")
	f.IntVar(&cfg.Quotas.FilterOverhead, "quota-filter-overhead", 0, "tens of thousands of resources that filters may discard a minute (0 is no limit)")
	f.IntVar(&cfg.Quotas.StaticAddresses, "quota-static-addresses", 0, "external addresses in a region (0 is no limit)")
	return cmd
}

// complete fills in the settings that are not plain flags.
func complete(cfg *emulator.Config, answers []string, roleFile string) (err error) {
	if slices.Equal(answers, []string{"random"}) {
		cfg.Answers = emulator.RandomAnswers(rand.New(rand.NewPCG(cfg.Latency.Seed, 0)))
	} else {
		cfg.Answers, err = emulator.ParseAnswers(answers...)
	}
	if err != nil {
		return fmt.Errorf("--answers: %w", err)
	}
	if roleFile == "" {
		return nil
	}
	role, err := os.ReadFile(roleFile)
	if err == nil {
		cfg.Grants, err = cfg.GrantsOfRole(role)
	}
	if err != nil {
		return fmt.Errorf("--iam-role: %w", err)
	}
	return nil
}

func serve(ctx context.Context, address string, cfg emulator.Config, out io.Writer) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	e := emulator.New(cfg)
	defer e.Close()
	server := &http.Server{Handler: e, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	fmt.Fprintf(out, "listening on http://%s\n", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
