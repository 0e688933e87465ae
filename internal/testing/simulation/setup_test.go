package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

const (
	project, hostProject = "proj", "host"
	network              = "net"
	zoneA, zoneB         = "us-central1-a", "us-central1-b"
	// These exist, and hold nothing of the cluster.
	otherProject, otherNetwork, otherZone = "other", "other-net", "europe-west1-b"

	clusterName        = "sim"
	deletionsPerMinute = 2
	attachLimit        = 20
	// fixedTag is on every VM. It is the value of node-tags, where that is set.
	fixedTag = "k8s-node"
	// aliasRangeName is the subnetwork's secondary range for Pods.
	aliasRangeName = "pods"
	// podBlocks is how many /24 ranges an allocator has, few enough that they are used again.
	podBlocks = 16
)

var zones = []string{zoneA, zoneB}

// podNetwork is one way in which distributions give Nodes their pod ranges and deliver them.
type podNetwork struct {
	name      string
	allocator string
	// aliases means that each VM has an alias range, and routes that the route controller is on.
	aliases, routes bool
}

var podNetworks = []podNetwork{
	{name: "ranges of ours, with routes", allocator: "RangeAllocator", routes: true},
	{name: "ranges of ours, with routes", allocator: "RangeAllocator", routes: true},
	{name: "alias ranges, as on kube-up", allocator: "CloudAllocator", aliases: true},
	{name: "alias ranges with routes left on, as on kOps with the gcp plugin", allocator: "CloudAllocator", aliases: true, routes: true},
	{name: "kube-controller-manager's ranges, as on default kOps", allocator: "CloudAllocator", routes: true},
}

// allocatedElsewhere reports whether kube-controller-manager gives out the ranges.
func (n podNetwork) allocatedElsewhere() bool { return n.allocator == "CloudAllocator" && !n.aliases }

func (n podNetwork) clusterCIDR() string {
	if n.aliases {
		// The emulator never gives an alias range out twice.
		return "100.64.0.0/16"
	}
	return "100.64.0.0/20"
}

// setup is what stays the same throughout a history.
type setup struct {
	podNetwork
	networkProject string
	instancePrefix string
	fixedTags      bool
	standby        bool
	// backendServices sets --lb-backend-services, and gives the Nodes IPv6.
	backendServices bool
	// events sets --gce-events-subscription.
	events  bool
	latency emulator.Latency
	answers emulator.Answers
}

func drawSetup(seed uint64) setup {
	r := rand.New(rand.NewPCG(seed, 1<<32))
	s := setup{
		podNetwork:     podNetworks[r.IntN(len(podNetworks))],
		networkProject: []string{project, project, project, hostProject}[r.IntN(4)],
		instancePrefix: []string{"", "pool"}[r.IntN(2)],
		fixedTags:      r.IntN(3) == 0,
		standby:        r.IntN(2) == 0,
		latency:        emulator.RealisticLatency(seed),
	}
	if r.IntN(2) == 0 {
		// A quick GCE has races of its own, as when a write lands before an informer has news of its cause.
		s.latency = emulator.Latency{
			Base: 30 * time.Millisecond, Operation: time.Second,
			CreateVM: 3 * time.Second, BootVM: 5 * time.Second, DeleteVM: 3 * time.Second,
		}
	}
	s.answers, s.backendServices = emulator.RandomAnswers(r), r.IntN(2) == 0
	s.events = r.IntN(3) == 0
	return s
}

func (s setup) String() string {
	return fmt.Sprintf("%s; network in %s; prefix %q; node-tags %t; standby %t; backend services %t; events %t; realistic timing %t; answers %s",
		s.name, s.networkProject, s.instancePrefix, s.fixedTags, s.standby, s.backendServices, s.events, s.latency.Realistic, s.answers)
}

func (s setup) emulatorConfig() emulator.Config {
	return emulator.Config{
		Project: project, NetworkProject: s.networkProject, OtherProjects: []string{otherProject},
		Zones: append(slices.Clone(zones), otherZone), Network: network, Latency: s.latency, Answers: s.answers,
	}
}

// stretch lengthens the gaps between steps, and the faults, so that they keep pace with GCE.
func (s setup) stretch(d time.Duration) time.Duration {
	if s.latency.Realistic {
		return 4 * d
	}
	return d
}

// slowestOperation includes the delay that a fault can add.
func (s setup) slowestOperation() time.Duration {
	if s.latency.Realistic {
		return time.Minute + operationDelay
	}
	return s.latency.Operation + operationDelay
}

// settings are the flags and gce.conf of a process.
type settings struct {
	flags []string
	conf  gceconf.Config
}

func (s setup) rightSettings() settings {
	right := settings{
		flags: []string{
			"--cluster-name=" + clusterName, "--cluster-cidr=" + s.clusterCIDR(),
			"--allocate-node-cidrs", "--cidr-allocator-type=" + s.allocator, fmt.Sprint("--configure-cloud-routes=", s.routes),
			fmt.Sprint("--node-deletions-per-minute=", deletionsPerMinute), fmt.Sprint("--max-attached-volumes=", attachLimit),
			fmt.Sprint("--lb-backend-services=", s.backendServices),
		},
		conf: gceconf.Config{
			Project: project, NetworkProject: s.networkProject, Zone: zoneA, Network: network, InstancePrefix: s.instancePrefix,
		},
	}
	if s.fixedTags {
		right.conf.NodeTags = []string{fixedTag}
	}
	return right
}

func (s settings) cluster() controllers.Cluster {
	return controllers.Cluster{Project: s.conf.Project, NetworkProject: s.conf.NetworkProject, Region: s.conf.Region(), Network: s.conf.Network}
}
