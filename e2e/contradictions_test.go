package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

func TestZoneOfAnotherRegionHoldsWritesBackAndIsNamed(t *testing.T) {
	const setting, wrongZone = "local-zone", "europe-west1-b"
	// A NotReady Node that is this old, and whose VM is in no zone of the region, would be deleted.
	const deletableAge = 15 * time.Second
	s := newScenarioWith(t, harness.EnvOptions{OtherZones: []string{wrongZone}})
	s.hastenOperations()
	vms, balancers := s.addNodes(3), s.addLoadBalancers(1, 1)
	leader := s.startLeader()
	s.eventually(s.NodesMatch(vms), s.LoadBalancersServe(balancers, vms))
	s.stop(leader, syscall.SIGTERM)

	joining := s.NewVMs(harness.NodePrefix, 1)[0]
	joining.Kubelet.AwaitsNetwork = true
	s.must(s.Join(s.ctx, joining))
	deletable := time.Now().Add(deletableAge)
	s.resetCalls()
	wrong := harness.ReplicaOptions{CloudConfig: "[global]\nmultizone = true\n" + setting + " = " + wrongZone}
	leader, err := s.StartLeader(s.ctx, wrong)
	s.must(err)
	time.Sleep(time.Until(deletable) + timeToMisbehave)

	s.expectNoGCEWrites("under the wrong zone")
	for _, write := range s.apiWrites() {
		if write.Verb == "delete" {
			t.Fatalf("something was deleted: %v", write)
		}
	}
	s.must(s.LoadBalancersServe(balancers, vms)(s.ctx))
	s.eventually(
		s.warned("SettingContradicted", setting),
		exposesMatch(leader, `gce_reconciler_setting_contradicted\{.*"`+setting+`".*\} 1`),
		logged(leader, setting, harness.Region),
	)
	report, code, err := s.RunTool(s.ctx, "doctor", wrong)
	s.must(err)
	if code != 1 || !strings.Contains(report, setting) {
		t.Errorf("doctor exited with %d; want 1, and %s named in:\n%s", code, setting, report)
	}

	t.Log("the override lets a deliberate move go ahead")
	s.stop(leader, syscall.SIGTERM)
	s.expectNoGCEWrites("under the wrong zone")
	wrong.Args = []string{"--ignore-contradictions"}
	_, err = s.StartLeader(s.ctx, wrong)
	s.must(err)
	s.eventually(s.called("*.insert", 1))
}

// warned checks that a Warning with this reason has these words in its message.
func (s *scenario) warned(reason, words string) harness.Check {
	return func(ctx context.Context) error {
		warnings, err := s.Warnings(ctx)
		matches := func(e corev1.Event) bool { return e.Reason == reason && strings.Contains(e.Message, words) }
		if err == nil && !slices.ContainsFunc(warnings, matches) {
			return fmt.Errorf("none of %d Warnings is a %s that says %q", len(warnings), reason, words)
		}
		return err
	}
}

func exposesMatch(replica *harness.Replica, pattern string) harness.Check {
	line := regexp.MustCompile("(?m)^" + pattern + "$")
	return func(ctx context.Context) error {
		metrics, err := replica.Metrics(ctx)
		if err == nil && !line.MatchString(metrics) {
			return errors.New("no line of /metrics matches " + pattern)
		}
		return err
	}
}

// logged checks that one line of the replica's log has all the words.
func logged(replica *harness.Replica, words ...string) harness.Check {
	return func(context.Context) error {
		log, err := os.ReadFile(replica.Log)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(log)) {
			if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) }) {
				return nil
			}
		}
		return fmt.Errorf("no log line has all of %q", words)
	}
}
