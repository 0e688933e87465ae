package e2e

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

// A setUp is the cluster that a distribution creates, and how it runs cloud-provider-gcp there.
type setUp struct {
	name string
	// The harness adds the paths of gce.conf and the kubeconfigs.
	flags, conf string
	// credentials is the type of the file in GOOGLE_APPLICATION_CREDENTIALS.
	credentials            string
	noMetadata, ownTLSCert bool
	// oneAccount is for a set-up without --use-service-account-credentials.
	oneAccount bool

	network               harness.Network
	controlPlane, workers []harness.Pool
	// apiScheme is that of the load balancer that has the control plane's groups as backends, if there is one.
	apiScheme   string
	plugin      networkPlugin
	clusterCIDR string
	ranges      rangeSource

	// routePrefix is empty if there must be no routes.
	routePrefix string
	// firewallTags are the targets that load balancers' firewall rules must have.
	firewallTags []string
	// dualStack means that external Services are dual-stack, and that all are on endpoint groups.
	dualStack bool
	// addressesComplete means that kubelets report every address, which leaves none to be written.
	addressesComplete bool
	// warnings are the reasons of the Warnings that are true of this cluster.
	warnings []string
}

func setUps() []setUp {
	return slices.Concat(kopsSetUps(), clusterAPISetUps(), []setUp{gardener(), gardenerDualStack(), openShift(), hyperShift(), talos(), kubeadm()})
}

// taints returns the keys of those that the distribution itself puts on Nodes.
func (s setUp) taints() []string {
	taints := []string{s.plugin.taint}
	for _, pool := range slices.Concat(s.controlPlane, s.workers) {
		taints = append(taints, pool.Kubelet.Taints...)
	}
	return taints
}

// rangeSource is where a set-up's pod ranges come from.
type rangeSource int

const (
	noRanges rangeSource = iota
	fromClusterCIDR
	fromAliases
	fromControllerManager
	fromKopsController
)

// A networkPlugin is what a plugin does to Nodes. The zero value only lets them become Ready.
type networkPlugin struct {
	// reason is what it gives when it sets NetworkUnavailable to False, if it does.
	reason string
	// taint is the key of the one that it puts on new Nodes, if any.
	taint string
	// absent means that the user has yet to install one, so Nodes stay NotReady.
	absent bool
}

var (
	cilium  = networkPlugin{reason: "CiliumIsUp", taint: "node.cilium.io/agent-not-ready"}
	calico  = networkPlugin{reason: "CalicoIsUp"}
	flannel = networkPlugin{reason: "FlannelIsUp"}
)

const (
	zoneA, zoneB     = harness.Region + "-a", harness.Region + "-b"
	controlPlaneRole = "node-role.kubernetes.io/control-plane"
	cipherSuites     = " --tls-cipher-suites=TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256 "
)

// controlPlaneKubelet is how kubeadm, kOps and Talos all mark a control-plane Node.
var controlPlaneKubelet = harness.Kubelet{
	Labels: map[string]string{controlPlaneRole: "", corev1.LabelNodeExcludeBalancers: ""},
	Taints: []string{controlPlaneRole},
}

// kopsSetUps has one set-up for each networking mode. The source is pkg/model/gcemodel and
// pkg/model/components in kubernetes/kops at 268927e2.
func kopsSetUps() []setUp {
	routed := func(name string, plugin networkPlugin) setUp {
		s := kops(name, "--cluster-cidr=100.96.0.0/11", harness.Subnet{Range: "10.0.16.0/20"},
			harness.Pool{ExternalIP: true, CanIPForward: true})
		s.plugin, s.clusterCIDR, s.ranges, s.routePrefix = plugin, "100.96.0.0/11", fromControllerManager, "shop-k8s-local"
		return s
	}
	aliased := func(name string) setUp {
		const pods, services = "pods-shop-k8s-local", "services-shop-k8s-local"
		s := kops(name, "--cluster-cidr=10.4.0.0/14 --configure-cloud-routes=false",
			harness.Subnet{Range: "10.0.32.0/19", Secondary: map[string]string{pods: "10.4.0.0/14", services: "10.1.0.0/16"}},
			harness.Pool{ExternalIP: true, AliasesFrom: pods})
		s.ranges = fromAliases
		return s
	}
	// kops-controller gives out the ranges in an IPv6 cluster, and in no other.
	ownIPAM := kops("its own IPAM", "--controllers=-node-ipam-controller --controllers=-node-route-controller",
		harness.Subnet{Range: "10.0.16.0/20", IPv6: "2001:db8:0:1::/64"},
		harness.Pool{IPv6: true, CanIPForward: true, Kubelet: harness.Kubelet{NodeIP: harness.AnyIPv6}})
	ownIPAM.plugin, ownIPAM.ranges = cilium, fromKopsController

	return []setUp{
		routed("Cilium", cilium), routed("Calico", calico), routed("kubenet", networkPlugin{}),
		routed("cni", networkPlugin{absent: true}), aliased("kindnet"), aliased("gcp"), ownIPAM,
	}
}

// kops describes the cluster shop.k8s.local, whose VMs are all like template. They are in managed
// groups, and are named after those groups and not after the cluster or their tags.
func kops(networking, flags string, subnet harness.Subnet, template harness.Pool) setUp {
	const cluster, roleTag = "shop-k8s-local", "shop-k8s-local-k8s-io-role-"
	pool := func(group, zone string, tags []string, kubelet harness.Kubelet, suffixes ...string) harness.Pool {
		p := template
		p.Zone, p.Tags, p.Managed, p.Group = zone, tags, true, zone[len(zone)-1:]+"-"+group+"-"+zone+"-"+cluster
		p.Kubelet.Labels, p.Kubelet.Taints = kubelet.Labels, kubelet.Taints
		for _, suffix := range suffixes {
			p.Names = append(p.Names, group+"-"+zone+"-"+suffix)
		}
		return p
	}
	nodeTags := []string{roleTag + "node"}
	worker := harness.Kubelet{Labels: map[string]string{"node-role.kubernetes.io/node": ""}}
	subnet.Name = harness.Region + "-" + cluster
	return setUp{
		name: "kOps with " + networking,
		flags: `--allocate-node-cidrs=true --cidr-allocator-type=CloudAllocator --cluster-name=shop-k8s-local
			--controllers=* --leader-elect=true --v=2 --use-service-account-credentials=true ` + flags,
		conf:    "[global]\nnode-tags = " + nodeTags[0] + "\nmultizone = true\n",
		network: harness.Network{Name: cluster, Subnets: []harness.Subnet{subnet}},
		controlPlane: []harness.Pool{
			pool("control-plane", zoneA, []string{roleTag + "control-plane", roleTag + "master"}, controlPlaneKubelet, "7g2k"),
		},
		workers: []harness.Pool{
			pool("nodes", zoneA, nodeTags, worker, "x1vq", "9hzd"),
			pool("nodes", zoneB, nodeTags, worker, "m4tc"),
		},
		apiScheme:    "INTERNAL",
		firewallTags: nodeTags,
	}
}

// clusterAPISetUps follow cloud/scope and test/e2e/data in kubernetes-sigs/cluster-api-provider-gcp:
// the default template at 5e0bb3b2, and the one with alias ranges at a46ba5f0.
func clusterAPISetUps() []setUp {
	common := func(name, clusterCIDR string) setUp {
		return setUp{
			name: name,
			flags: `--leader-elect=true --use-service-account-credentials --allocate-node-cidrs=true
				--configure-cloud-routes=false --cidr-allocator-type=CloudAllocator --cluster-cidr=` + clusterCIDR,
			conf:    "[Global]\n\nproject-id = \"example-project\"\nnetwork-name = \"capg-net\"\nmultizone = true\n",
			network: harness.Network{Name: "capg-net", Auto: true},
			controlPlane: []harness.Pool{{
				Zone: zoneA, Names: []string{"shop-control-plane-5wq8n"}, Tags: []string{"shop-control-plane", "shop"},
				CanIPForward: true, Group: "shop-apiserver-" + zoneA, Kubelet: controlPlaneKubelet,
			}},
			workers: []harness.Pool{{
				Zone: zoneA, Names: []string{"shop-md-0-7c9xk-2lp4d", "shop-md-0-7c9xk-tz6bm"}, Tags: []string{"shop-node", "shop"},
				CanIPForward: true,
			}},
			apiScheme: "EXTERNAL", plugin: calico,
			// Of a worker's tags, only this one begins its name.
			firewallTags: []string{"shop"},
		}
	}

	// The VMs have no alias range and kube-controller-manager does not allocate, so no Node ever
	// gets a range. The cluster works all the same, because Calico keeps its own.
	plain := common("Cluster API", "192.168.0.0/16")
	plain.controlPlane[0].ExternalIP, plain.workers[0].ExternalIP = true, true
	plain.warnings = []string{"CIDRNotAvailable"}

	native := common("Cluster API with alias ranges", "10.4.0.0/13")
	native.network.Subnets = []harness.Subnet{{
		Name: "capg-net", Range: "10.128.0.0/20",
		Secondary: map[string]string{"control-plane": "10.4.0.0/14", "worker-nodes": "10.8.0.0/14"},
	}}
	native.controlPlane[0].AliasesFrom, native.ranges = "control-plane", fromAliases
	workers := &native.workers[0]
	workers.AliasesFrom, workers.Managed, workers.Group = "worker-nodes", true, "shop-md-0"
	workers.Names = []string{"shop-md-0-2lp4", "shop-md-0-tz6b"}
	return []setUp{plain, native}
}

// gardener follows the charts and pkg/controller/worker of gardener/gardener-extension-provider-gcp at
// 2286e4a5. The control plane runs in another cluster, and gce.conf names a subnet that holds no VM.
func gardener() setUp {
	const shoot = "shoot--garden--a-name-that-is-cut"
	pool := func(zone string, names ...string) harness.Pool {
		return harness.Pool{
			Zone: zone, Names: names, Tags: []string{shoot, "kubernetes-io-cluster-" + shoot, "kubernetes-io-role-node"},
			CanIPForward: true,
			Kubelet: harness.Kubelet{
				Labels: map[string]string{"worker.gardener.cloud/pool": "cpu"},
				Taints: []string{"node.gardener.cloud/critical-components-not-ready"},
			},
		}
	}
	return setUp{
		name: "Gardener",
		flags: `--service-cluster-ip-range=100.104.0.0/13 --node-cidr-mask-size-ipv4=24 --allocate-node-cidrs=true
			--cluster-cidr=100.64.0.0/12 --cluster-name=` + shoot + ` --cidr-allocator-type=RangeAllocator
			--concurrent-service-syncs=10 --concurrent-node-syncs=10 --configure-cloud-routes=true
			--feature-gates=RotateKubeletServerCertificate=true --leader-elect=true
			--secure-port=10258 --use-service-account-credentials --v=2` + cipherSuites,
		conf: `[Global]
project-id="example-project"
network-name="` + shoot + `"
subnetwork-name="` + shoot + `-internal"
multizone=true
local-zone="us-central1-b"
token-url=nil
node-tags="` + shoot + `"`,
		credentials: "service_account", noMetadata: true, ownTLSCert: true,
		network: harness.Network{Name: shoot, Subnets: []harness.Subnet{
			{Name: shoot + "-nodes", Range: "10.250.0.0/19"}, {Name: shoot + "-internal", Range: "10.251.0.0/19"},
		}},
		workers: []harness.Pool{
			pool(zoneA, shoot+"-cpu-z1-6b7f4-8dk2w", shoot+"-cpu-z1-6b7f4-q5n9r"), pool(zoneB, shoot+"-cpu-z2-59c8d-hv4xs"),
		},
		plugin: calico, clusterCIDR: "100.64.0.0/12", ranges: fromClusterCIDR,
		routePrefix: "shoot--garden--a-name-that", firewallTags: []string{shoot},
	}
}

// gardenerDualStack is Gardener with IPv6, where it would also run ingress-gce. The one flag that is added
// takes its place. Gardener's webhook puts the annotation for a backend service on each external Service.
func gardenerDualStack() setUp {
	const pods = "ipv4-pod-cidr"
	s := gardener()
	s.name, s.dualStack, s.ranges, s.routePrefix = "Gardener, dual-stack", true, fromAliases, ""
	s.flags = "--lb-backend-services " + strings.NewReplacer(
		"100.104.0.0/13", "100.104.0.0/13,2001:db8:0:2::/108", "100.64.0.0/12", "100.64.0.0/12,2001:db8:0:1::/64",
		"--node-cidr-mask-size-ipv4=24", "", "RangeAllocator", "CloudAllocator", "routes=true", "routes=false",
	).Replace(s.flags)
	nodes := &s.network.Subnets[0]
	nodes.IPv6, nodes.Secondary = "2001:db8:0:1::/64", map[string]string{pods: s.clusterCIDR}
	s.network.Subnets[1].IPv6 = "2001:db8:0:3::/64"
	for i := range s.workers {
		s.workers[i].IPv6, s.workers[i].AliasesFrom = true, pods
	}
	return s
}

const openShiftFlags = `--controllers=*,-nodeipam --configure-cloud-routes=false --leader-elect=true
	--leader-elect-lease-duration=137s --leader-elect-renew-deadline=107s --leader-elect-retry-period=26s
	--leader-elect-resource-namespace=` + harness.OpenShiftNamespace + " "

// openShift follows pkg/asset in openshift/installer. Its masters are hosts of Services' load balancers
// too, although they are on a subnet of their own and already in the groups of the API's load balancer.
// One of the tags in gce.conf is on no VM. OVN-Kubernetes keeps its own ranges, and sets no condition.
func openShift() setUp {
	const infra, masterRole = "shop-7xk2p", "node-role.kubernetes.io/master"
	master := func(zone, name string) harness.Pool {
		return harness.Pool{
			Zone: zone, Names: []string{name}, Tags: []string{infra + "-control-plane", infra},
			Subnet: infra + "-master-subnet", Group: infra + "-master-" + zone, CanIPForward: true,
			Kubelet: harness.Kubelet{
				FullName: true, NodeIP: harness.AnyIPv4,
				Labels: map[string]string{masterRole: "", controlPlaneRole: ""}, Taints: []string{masterRole},
			},
		}
	}
	worker := func(zone, name string) harness.Pool {
		return harness.Pool{
			Zone: zone, Names: []string{name}, Tags: []string{infra + "-worker"}, Subnet: infra + "-worker-subnet",
			Kubelet: harness.Kubelet{
				FullName: true, NodeIP: harness.AnyIPv4, Labels: map[string]string{"node-role.kubernetes.io/worker": ""},
			},
		}
	}
	return setUp{
		name: "OpenShift",
		flags: openShiftFlags + `--v=3 --concurrent-service-syncs=10 --use-service-account-credentials=true
			--bind-address=127.0.0.1 --cluster-name=shop-7xk2p --tls-min-version=VersionTLS12 --secure-port=0` + cipherSuites,
		conf: `[global]
project-id      = example-project
regional        = true
multizone       = true
node-tags       = shop-7xk2p-master
node-tags       = shop-7xk2p-control-plane
node-tags       = shop-7xk2p-worker
node-instance-prefix = shop-7xk2p
external-instance-groups-prefix = shop-7xk2p
subnetwork-name = shop-7xk2p-worker-subnet
firewall-rules-management = Enabled`,
		credentials: "service_account",
		network: harness.Network{Name: infra + "-network", Subnets: []harness.Subnet{
			{Name: infra + "-master-subnet", Range: "10.0.0.0/17"}, {Name: infra + "-worker-subnet", Range: "10.0.128.0/17"},
		}},
		controlPlane: []harness.Pool{master(zoneA, infra+"-master-0"), master(zoneB, infra+"-master-1")},
		workers:      []harness.Pool{worker(zoneA, infra+"-worker-a-r8w5j"), worker(zoneB, infra+"-worker-b-c2n7f")},
		apiScheme:    "INTERNAL", addressesComplete: true,
		firewallTags: []string{infra + "-master", infra + "-control-plane", infra + "-worker"},
	}
}

// hyperShift follows the nodepool controller of openshift/hypershift, which has Cluster API create the VMs.
func hyperShift() setUp {
	return setUp{
		name:  "HyperShift",
		flags: openShiftFlags + "--use-service-account-credentials=false",
		conf: `[global]
project-id = "example-project"
network-name = "shop-4fj8d-network"
node-tags = "shop-4fj8d-worker"
token-url = "nil"`,
		credentials: "external_account", oneAccount: true,
		network: harness.Network{
			Name: "shop-4fj8d-network", Subnets: []harness.Subnet{{Name: "shop-4fj8d-subnet", Range: "10.0.0.0/24"}},
		},
		workers: []harness.Pool{{
			Zone: zoneA, Names: []string{"workers-9vb6t-k3x7p", "workers-9vb6t-w8d2m"}, CanIPForward: true,
			Tags: []string{"shop-4fj8d-worker", "shop-4fj8d-node", "shop-4fj8d"},
			Kubelet: harness.Kubelet{
				FullName: true, NodeIP: harness.AnyIPv4, Labels: map[string]string{"node-role.kubernetes.io/worker": ""},
			},
		}},
		firewallTags: []string{"shop-4fj8d-worker"},
	}
}

// talos has the VMs of Talos' guide to GCP, and a user's flags. There is no gce.conf, and
// kube-controller-manager allocates too, so each Node has a range before the reconciler can give one.
func talos() setUp {
	worker := func(name string) harness.Pool {
		return harness.Pool{Zone: zoneB, Names: []string{name}, Tags: []string{name}, ExternalIP: true}
	}
	return setUp{
		name: "Talos",
		flags: `--bind-address=127.0.0.1 --use-service-account-credentials --configure-cloud-routes=false
			--allocate-node-cidrs=true --cluster-cidr=10.244.0.0/16`,
		network: harness.Network{Name: "default", Auto: true},
		controlPlane: []harness.Pool{{
			Zone: zoneB, Names: []string{"talos-controlplane-1"}, Tags: []string{"talos-controlplane"},
			ExternalIP: true, Group: "talos-ig", Kubelet: controlPlaneKubelet,
		}},
		workers:   []harness.Pool{worker("talos-worker-0"), worker("talos-worker-1")},
		apiScheme: "EXTERNAL", plugin: flannel, clusterCIDR: "10.244.0.0/16", ranges: fromControllerManager,
		firewallTags: []string{"talos-worker-0", "talos-worker-1"},
	}
}

// kubeadm has a user's flags. kubeadm creates no VMs, so these are what routes need: a custom-mode
// network, and VMs that may forward.
func kubeadm() setUp {
	pool := func(kubelet harness.Kubelet, names ...string) []harness.Pool {
		kubelet.NodeIP = harness.OwnIPv4
		return []harness.Pool{{
			Zone: zoneA, Names: names, Tags: []string{"k8s"}, ExternalIP: true, CanIPForward: true, Kubelet: kubelet,
		}}
	}
	return setUp{
		name: "kubeadm",
		flags: `--use-service-account-credentials --configure-cloud-routes=true --allocate-node-cidrs=false
			--controllers=*,-nodeipam --cluster-cidr=10.244.0.0/16`,
		network:      harness.Network{Name: "k8s", Subnets: []harness.Subnet{{Name: "k8s-nodes", Range: "10.240.0.0/24"}}},
		controlPlane: pool(controlPlaneKubelet, "k8s-controller"),
		workers:      pool(harness.Kubelet{}, "k8s-worker-0", "k8s-worker-1"),
		clusterCIDR:  "10.244.0.0/16", ranges: fromControllerManager, routePrefix: "kubernetes", firewallTags: []string{"k8s"},
	}
}
