package e2e

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
)

// tool runs a subcommand, and checks its exit code, its words and that it wrote nothing.
// The read-only account comes with the read-only IAM role.
func (s *scenario) tool(account, commandLine string, wantCode int, wantWords ...string) string {
	s.t.Helper()
	s.must(s.AddViewer(s.ctx))
	if account == harness.ViewerAccount {
		s.must(s.GrantRole(s.ctx, harness.ViewerRole))
		defer func() { s.must(s.GrantRole(s.ctx, harness.ControllerRole)) }()
	}
	gceWrites, apiWrites := s.calls().Writes, len(s.apiWrites())
	args := strings.Fields(commandLine)
	output, code, err := s.RunTool(s.ctx, args[0], harness.ReplicaOptions{Args: args[1:], Account: account})
	s.must(err)
	if code != wantCode || slices.ContainsFunc(wantWords, func(words string) bool { return !strings.Contains(output, words) }) {
		s.t.Fatalf("%s exited with %d; want %d and %q in:\n%s", commandLine, code, wantCode, wantWords, output)
	}
	if calls, writes := s.calls(), s.apiWrites()[apiWrites:]; calls.Writes > gceWrites || len(writes) > 0 {
		s.t.Fatalf("%s wrote to GCE (%v) or to the API server (%v)", commandLine, calls.ByMethod, writes)
	}
	return output
}

func TestPlanPredictsWhatTheControllerDoes(t *testing.T) {
	s := newScenario(t)
	s.hastenOperations()
	vms, disks, balancers := s.addNodes(3), s.addVolumes(1), s.addLoadBalancers(1, 1)
	// A new cluster ID is random, and so would be the names of shared parts.
	id := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ingress-uid"}, Data: map[string]string{"uid": "0123456789abcdef"}}
	_, err := s.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(s.ctx, id, metav1.CreateOptions{})
	s.must(err)

	var predicted plan.Plan
	s.must(json.Unmarshal([]byte(s.tool(harness.ViewerAccount, "plan -o json", 2)), &predicted))
	leader := s.startLeader()
	s.eventually(s.NodesMatch(vms), s.VolumesMatch(disks), s.LoadBalancersServe(balancers, vms))
	_, err = leader.Stop(s.ctx, syscall.SIGTERM)
	s.must(err)
	if diff := cmp.Diff(s.writtenSoFar(), changesIn(predicted)); diff != "" {
		t.Errorf("-written +predicted:\n%s", diff)
	}
	s.tool(harness.ViewerAccount, "plan", 0, "No changes: ")

	t.Log("an account that may write does not, even for a Node that is gone")
	s.must(s.GCE.Instances.Delete(s.ctx, vms[0].Zone, vms[0].Name))
	s.must(s.SetReady(s.ctx, vms[0].Name, corev1.ConditionUnknown))
	s.tool("", "plan", 2, "Node "+vms[0].Name+"\n  - delete")

	t.Log("a dead zone is an error")
	_, err = s.GCE.Inject(s.ctx, emulator.Fault{Location: vms[0].Zone, Status: http.StatusServiceUnavailable})
	s.must(err)
	s.tool(harness.ViewerAccount, "plan --controllers=cloud-node-lifecycle", 1, "Incomplete plan: at least 0 ", vms[0].Zone+" could not be read")
}

// writtenSoFar names the objects that the API server's audit log and the emulator saw writes to.
func (s *scenario) writtenSoFar() (names []string) {
	for _, write := range s.apiWrites() {
		if write.Resource != "events" {
			names = append(names, plan.Kubernetes+" "+write.Name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	resources, err := s.GCE.LoadBalancerResources(s.ctx)
	s.must(err)
	for _, resource := range resources {
		names = append(names, plan.GCE+" "+path.Base(resource))
	}
	slices.Sort(names)
	return names
}

func changesIn(p plan.Plan) (names []string) {
	for _, object := range p.Objects {
		if object.Changes[0].Action != plan.Warn {
			names = append(names, object.API+" "+object.Name)
		}
	}
	slices.Sort(names)
	return names
}

func TestDoctorTellsAccountsApart(t *testing.T) {
	s := newScenario(t)
	s.addNodes(3)
	s.tool("", "doctor --allocate-node-cidrs --configure-cloud-routes --cluster-cidr=10.244.0.0/16", 0, "3 Nodes, each with its VM", "0 problems and 0 warnings")
	s.tool(harness.DistributionAccount, "doctor --use-service-account-credentials --controllers=cloud-node,service", 0)
	s.tool(harness.ViewerAccount, "doctor", 2, "The account can plan", "resources: [nodes/status], verbs: [patch]")
	s.tool(harness.StrangerAccount, "doctor -o json", 1, `"level": "problem"`, "can neither plan nor run")
	s.tool(harness.StrangerAccount, "plan", 1, "is forbidden")
}

// asUser is tool for somebody who has only a kubeconfig and the read-only rights.
func (s *scenario) asUser(commandLine, stdin string, wantCode int, wantWords ...string) {
	s.t.Helper()
	s.must(s.GrantRole(s.ctx, harness.ViewerRole))
	defer func() { s.must(s.GrantRole(s.ctx, harness.ControllerRole)) }()
	gceWrites := s.calls().Writes
	output, code, err := s.RunAsUser(s.ctx, stdin, strings.Fields(commandLine)...)
	s.must(err)
	missing := slices.ContainsFunc(wantWords, func(words string) bool { return !strings.Contains(output, words) })
	if wrote := s.calls().Writes > gceWrites; code != wantCode || missing || wrote {
		s.t.Errorf("%s exited with %d and wrote: %t; want %d and %q in:\n%s", commandLine, code, wrote, wantCode, wantWords, output)
	}
}

func TestTheToolsNeedOnlyAKubeconfig(t *testing.T) {
	const from = " --from deployment/gce-reconciler"
	const manifest = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}"
	s := newScenario(t)
	s.hastenOperations()
	vms, disks := s.addNodes(3), s.addVolumes(1)
	leader := s.startLeader()
	s.eventually(s.NodesMatch(vms), s.VolumesMatch(disks))
	labelled := strings.Replace(manifest, "name: web", "name: web, labels: {"+harness.ScenarioLabel+": \"true\"}", 1)
	_, err := s.Kubectl(s.ctx, "---\n"+labelled, "apply", "--validate=false", "--filename=-")
	s.must(err)
	_, err = s.Kubectl(s.ctx, "", "wait", "service/web", "--for=condition=gce-reconciler.dev/Ready", "--timeout=15m")
	s.must(err)
	s.eventually(s.Quiet())
	s.stop(leader, syscall.SIGTERM)

	s.asUser("explain service/web", "", 0, "forwardingRules/", "healthy: 3 of 3", "Nothing is wrong or pending.")
	s.asUser("explain node/"+vms[0].Name, "", 0, "status: RUNNING", "for Service default/web")
	s.asUser("explain pv/"+disks[0].Name+" --context e2e -o json", "", 0, `"name": "disks/`)
	s.asUser("explain service/web -n shop", "", 1, "no Service web in the namespace shop")
	s.asUser("explain service/web --context staging", "", 1, "staging")
	s.asUser("plan --from daemonset/gce-reconciler", "", 1, "not found")
	s.asUser("plan"+from, "", 0, "No changes")
	s.asUser("plan -f -"+from, labelled, 0, "No changes")
	s.asUser("plan -f -"+from, strings.Replace(labelled, "80}]", "80}], sessionAffinity: ClientIP", 1), 2, "CLIENT_IP")
	s.asUser("plan -f -"+from, strings.Replace(labelled, "80", "443", 1), 3, "[STOPS TRAFFIC]")
	s.asUser("doctor"+from, "", 2, "3 Nodes, each with its VM", "compute.forwardingRules.create")
}
