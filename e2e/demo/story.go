package main

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

const (
	firstNodes  = 400
	laterNodes  = 20
	groupNodes  = 30
	volumes     = 100
	externalLBs = 4
	internalLBs = 2
	clusterCIDR = "100.96.0.0/11"
	// The default of a minute would be a long wait for the replaced VM to be seen.
	refreshInterval = 10 * time.Second
)

// story holds what the cluster should look like so far.
type story struct {
	env             *harness.Env
	prometheus      *prometheus // nil without -prometheus
	leader, standby *harness.Replica
	vms             []harness.VM
	disks           []harness.Disk
	balancers       []*harness.LoadBalancer
	// shown is what an operator would have seen during the present step.
	shown []string
}

// A step makes something happen; the reconciler then has to catch up with it.
type step struct {
	happening  string
	reconciled string
	do         func(context.Context) error
}

func (s *story) steps() []step {
	steps := []step{
		{"Two replicas start from deploy/gce-reconciler.yaml", "1 leader, 1 standby", s.startReplicas},
		{fmt.Sprintf("%d Nodes join in %d zones", firstNodes, len(harness.Zones())), fmt.Sprintf("%d Nodes initialised, ranged, routed", firstNodes), s.join(firstNodes)},
		{fmt.Sprintf("%d PersistentVolumes appear, half naming no zone", volumes), fmt.Sprintf("%d volumes given zone and affinity", volumes), s.addVolumes},
		{fmt.Sprintf("%d external and %d internal LoadBalancer Services appear", externalLBs, internalLBs), fmt.Sprintf("%d load balancers created", externalLBs+internalLBs), s.addServices},
		{"Each moves to port 443, and two external ones to the Local traffic policy", fmt.Sprintf("%d load balancers changed, same IPs", externalLBs+internalLBs), s.changeServices},
		{"Somebody narrows a firewall rule with gcloud", "1 outside edit undone and reported", s.editFirewall},
		{"The Service is paused, the rule is narrowed again, and the pause ends", "1 edit kept, explained, then undone", s.pauseService},
		{"A dual-stack Service appears", "1 load balancer with IPv4 and IPv6", s.addDualStackService},
		{"A Service with a target pool is annotated with cloud.google.com/l4-rbs", "1 target pool converted, same IP", s.convertService},
		{"A Spot VM comes back under the same name, unseen by Kubernetes", "1 replaced VM's addresses and pools", s.replaceSpotVM},
		{fmt.Sprintf("%d more Nodes join", laterNodes), fmt.Sprintf("%d Nodes added to every pool", laterNodes), s.join(laterNodes)},
		{"The Services are deleted", fmt.Sprintf("%d load balancers deleted, nothing left", externalLBs+internalLBs+1), s.deleteServices},
		{fmt.Sprintf("The leader gets SIGTERM and %d more Nodes join", laterNodes), fmt.Sprintf("failover, %d Nodes initialised", laterNodes), s.failOver},
		{fmt.Sprintf("kubectl scales a NodeGroup from 0 to %d", groupNodes), fmt.Sprintf("%d VMs created by name, Nodes Ready", groupNodes), s.growNodeGroup},
		{"A Node is annotated with a limit of " + attachLimit + " volumes", "1 attach limit published", s.limitAttachments},
	}
	if s.prometheus == nil {
		return steps
	}
	return append(steps, step{"A new Service loses its forwarding rule while the quota is full, for over 2 minutes", "1 alert fired, then ended", s.breakService})
}

func (s *story) tell(ctx context.Context) error {
	var rows []row
	steps := s.steps()
	for i, step := range steps {
		fmt.Printf("[%d/%d] %s ... ", i+1, len(steps), step.happening)
		row, err := s.take(ctx, step)
		if err != nil {
			return err
		}
		fmt.Printf("done in %.1fs\n", row.took.Seconds())
		rows = append(rows, row)
		for _, text := range s.shown {
			fmt.Printf("\n    %s\n\n", strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    "))
		}
		s.shown = nil
	}
	fmt.Printf("\nChecked: %d Nodes, their routes and %d volumes agree with GCE. Every Service kept its IP, and left nothing behind.\n\n", len(s.vms), len(s.disks))
	if err := report(rows); err != nil || s.prometheus == nil {
		return err
	}
	return s.prometheus.check(ctx)
}

// take does a step, and waits until the whole cluster is right again.
func (s *story) take(ctx context.Context, step step) (row, error) {
	start := time.Now()
	if err := step.do(ctx); err != nil {
		return row{}, err
	}
	err := harness.Eventually(ctx, s.env.NodesMatch(s.vms), s.env.Ranged(clusterCIDR), s.env.Routed("kubernetes", s.vms),
		s.env.VolumesMatch(s.disks), s.env.LoadBalancersServe(s.balancers, s.vms), s.env.ChangesFinished())
	if err != nil {
		return row{}, err
	}
	calls, err := s.env.GCE.Counts(ctx)
	return row{reconciled: step.reconciled, took: time.Since(start), callsSoFar: calls}, err
}

func (s *story) startReplicas(ctx context.Context) (err error) {
	if err := s.env.InstallCRDs(ctx); err != nil {
		return err
	}
	options := harness.ReplicaOptions{Args: []string{
		"--gce-refresh-interval=" + refreshInterval.String(),
		"--allocate-node-cidrs", "--configure-cloud-routes", "--cluster-cidr=" + clusterCIDR, "--lb-backend-services",
	}}
	if s.leader, err = s.env.StartLeader(ctx, options); err != nil {
		return err
	}
	if s.standby, err = s.env.StartReplica(ctx, options); err != nil || s.prometheus == nil {
		return err
	}
	return s.prometheus.scrape(ctx, s.env, s.leader, s.standby)
}

func (s *story) join(n int) func(context.Context) error {
	return func(ctx context.Context) error {
		vms := s.env.NewVMs(harness.NodePrefix, n)
		err := s.env.Join(ctx, vms...)
		s.vms = append(s.vms, vms...)
		return err
	}
}

func (s *story) addVolumes(ctx context.Context) error {
	s.disks = harness.NewDisks(volumes)
	return harness.Each(ctx, s.disks, s.env.Provision)
}

func (s *story) replaceSpotVM(ctx context.Context) (err error) {
	if s.vms[0], err = s.env.ReplaceVM(ctx, s.vms[0]); err != nil {
		return err
	}
	return harness.Eventually(ctx, s.env.EventRaised(s.vms[0].Name, "VMReplaced"))
}

func (s *story) failOver(ctx context.Context) error {
	code, err := s.leader.Stop(ctx, syscall.SIGTERM)
	if err != nil {
		return err
	}
	if code != 0 {
		return fmt.Errorf("the leader exited with code %d", code)
	}
	return s.join(laterNodes)(ctx)
}
