package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// cloudConfig spells out the URLs that cloud-provider-gcp would otherwise build
// on the emulator's address, and then find to differ from those in GCE's replies.
const cloudConfig = `[global]
multizone = true
node-instance-prefix = ` + harness.NodePrefix + `
network-name = ` + emulator.LinkPrefix + `projects/` + harness.Project + `/global/networks/net
subnetwork-name = ` + emulator.LinkPrefix + `projects/` + harness.Project + `/regions/` + harness.Region + `/subnetworks/sub
`

// stage is the cluster on which one contender plays one story.
type stage struct {
	*harness.Env
	ctx       context.Context
	settings  settings
	story     story
	contender contender
	leader    *harness.Replica
	nodes     *timings
	vms       []harness.VM
	balancers []*harness.LoadBalancer
	// silent keeps a scenario that is only set-up out of the results.
	silent bool
}

func play(ctx context.Context, given settings, story story, c contender) (err error) {
	ctx, cancel := context.WithTimeout(ctx, given.storyLimit)
	defer cancel()
	cluster, err := harness.StartCluster(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	s := &stage{ctx: ctx, settings: given, story: story, contender: c}
	// A peer needs other permissions than ours, and a throttled call is a 403 too.
	if s.Env, err = cluster.NewEnv(ctx, harness.EnvOptions{Unrestricted: true, Realistic: story.realistic}); err != nil {
		return err
	}
	defer cancel() // The watches must end before the API server can.
	if err := errors.Join(s.inTurn(s.grantEverything, s.watchNodes, func() error { return story.play(s) }), s.Stop(ctx)); err != nil {
		return fmt.Errorf("%w\n%s", err, s.Logs())
	}
	return s.RemoveLogs()
}

// grantEverything spares a peer our role, which was not written for it.
func (s *stage) grantEverything() error {
	_, err := s.Kube.RbacV1().ClusterRoleBindings().Create(s.ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "bench"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: metav1.NamespaceSystem, Name: "gce-reconciler"}},
	}, metav1.CreateOptions{})
	return err
}

func (*stage) inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) unmeasured(step func() error) func() error {
	return func() error {
		s.silent = true
		defer func() { s.silent = false }()
		return step()
	}
}

func (s *stage) replica(args ...string) harness.ReplicaOptions {
	args = slices.Concat(s.contender.args, args)
	if s.settings.profiles != "" {
		args = append(args, "--authorization-always-allow-paths=/healthz,/debug/pprof/*")
	}
	return harness.ReplicaOptions{Binary: s.contender.binary, Args: args, CloudConfig: cloudConfig}
}

func (s *stage) start(args ...string) (err error) {
	s.leader, err = s.StartLeader(s.ctx, s.replica(args...))
	return err
}

// settle starts the contender, and waits until it has nothing left to do.
func (s *stage) settle() error {
	if err := s.start(); err != nil {
		return err
	}
	return s.until(s.Quiet(), s.apiQuiet())
}

// apiQuiet checks that no Node has changed for a while.
func (s *stage) apiQuiet() harness.Check {
	return func(context.Context) error {
		if s.nodes.sinceLastChange() < 2*time.Second {
			return errors.New("the Nodes are still changing")
		}
		return nil
	}
}

// until waits for each check in turn, for as long as the story may take, and says what is outstanding.
func (s *stage) until(checks ...harness.Check) error {
	said := time.Now()
	for _, check := range checks {
		for err := check(s.ctx); err != nil; err = check(s.ctx) {
			if s.leader != nil && !s.leader.Running() {
				return fmt.Errorf("the contender exited while %w", err)
			}
			if stopped := s.sleep(50 * time.Millisecond); stopped != nil {
				return fmt.Errorf("%w while %w", stopped, err)
			}
			if time.Since(said) > 15*time.Second {
				said = time.Now()
				fmt.Printf("    %.120s\n", err)
			}
		}
	}
	return nil
}

func (s *stage) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}
