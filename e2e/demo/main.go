// Command demo runs two reconciler replicas through a cluster's day, on a real
// API server and the GCE emulator, and prints what that cost in GCE calls.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

func main() {
	keep := flag.Bool("keep", false, "Leave the cluster up for kubectl until interrupted.")
	prometheus := flag.String("prometheus", "", "Path to a Prometheus server, to scrape the replicas and check the dashboard and alerts.")
	realistic := flag.Bool("realistic", false, "Make GCE as slow as real projects find it. The demo then takes many minutes.")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	network := harness.Network{Subnets: []harness.Subnet{{Name: "sub", Range: "10.0.0.0/12", IPv6: "2001:db8:0:1::/64"}}}
	err := run(ctx, harness.EnvOptions{Realistic: *realistic, Network: network}, *keep, *prometheus)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, options harness.EnvOptions, keep bool, prometheus string) (err error) {
	s := &story{}
	if prometheus != "" {
		if s.prometheus, err = newPrometheus(ctx, prometheus); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.prometheus.stop()) }()
	}
	return harness.Play(ctx, options, func(ctx context.Context, env *harness.Env) error {
		s.env = env
		if err := s.tell(ctx); err != nil || !keep {
			return err
		}
		stayUp(ctx, s)
		return nil
	})
}

func stayUp(ctx context.Context, s *story) {
	kubectl, err := s.env.Tool("kubectl")
	if err != nil {
		kubectl = "kubectl"
	}
	fmt.Printf(`
The cluster stays up until you press Ctrl-C. In another terminal:

  export KUBECONFIG='%s'
  '%s' get nodes,pv --label-columns topology.kubernetes.io/zone
  '%s' get nodegroups
  tail -f '%s'
`, s.env.Kubeconfig, kubectl, kubectl, s.standby.Log)
	if s.prometheus != nil {
		fmt.Printf("\nPrometheus is at http://%s.\n", s.prometheus.address)
	}
	<-ctx.Done()
}
