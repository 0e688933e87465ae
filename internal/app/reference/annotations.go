package reference

// A test holds these tables to the annotations that the code names.

type annotation struct{ key, scope, meaning string }

// The load balancers on which an annotation is supported.
const (
	yes      = "Yes"
	external = "If external"
	internal = "If internal"
	backends = "With backend services"
	no       = "No"
)

var serviceAnnotations = []annotation{
	{"networking.gke.io/load-balancer-type", yes, "`Internal` or `internal` makes the load balancer internal."},
	{"cloud.google.com/load-balancer-type", yes, "It is the older name of that annotation."},
	{"networking.gke.io/load-balancer-ip-addresses", yes,
		"It names a reserved address, or one for each IP family. It outranks `spec.loadBalancerIP`."},
	{"service.beta.kubernetes.io/load-balancer-source-ranges", yes,
		"It lists source ranges, if `spec.loadBalancerSourceRanges` is empty."},
	{"cloud.google.com/network-tier", external,
		"It is `Premium` or `Standard`. Without it, a new load balancer is Premium and an existing one " +
			"keeps its tier."},
	{"networking.gke.io/internal-load-balancer-allow-global-access", internal,
		"`true` admits clients from other regions."},
	{"networking.gke.io/internal-load-balancer-subnet", internal, "It names the subnet of the IP."},
	{"cloud.google.com/load-balancer-backend-share", internal,
		"`true` shares a backend service among Services on instance groups that have the `Cluster` policy " +
			"and one protocol. The key may start with `alpha.`."},
	{"cloud.google.com/l4-rbs", backends, "`enabled` asks for an external backend service."},
	{"networking.gke.io/load-balancer-subnet", backends,
		"It names the subnet of an internal load balancer's IPs, or of an external one's IPv6 address."},
	{"networking.gke.io/weighted-load-balancing", backends,
		"With the `Local` policy, `pods-per-node` gives Nodes traffic in proportion to their Pods."},
	{"gce-reconciler.dev/connection-draining-seconds", backends,
		"A Node that leaves keeps its connections for this long, up to 3600. The default is 30 if all " +
			"ports are TCP, and otherwise 0."},
	{"gce-reconciler.dev/logging-sample-rate", backends, "GCE logs this share of connections, from 0 to 1."},
	{"gce-reconciler.dev/all-ports", yes,
		"`true` makes the forwarding rule carry every port. Only firewall rules then keep the other ports " +
			"closed."},
	{"gce-reconciler.dev/labels", yes,
		"It adds `key=value` labels, with commas between, to the forwarding rules and addresses."},
	{"gce-reconciler.dev/paused", yes,
		"Any value but `false` [pauses](services.md#keep-a-hand-edit) the load balancer."},
	{"networking.gke.io/custom-forwarding-rule", no, "gce-reconciler manages only its own forwarding rules."},
	{"networking.gke.io/ip-collection-v6", no, "Reserve an address from your range, and name it instead."},
	{"networking.gke.io/l4-strong-session-affinity", no,
		"Set the backend service's connection tracking by hand. That setting is kept."},
	{"networking.gke.io/l4lb-config", no, "Use `gce-reconciler.dev/logging-sample-rate` instead."},
}

var otherAnnotations = []annotation{
	{"gce-reconciler.dev/max-attached-volumes", "Node",
		"It sets the [limit on disks](volumes.md#limit-the-disks-on-a-node), as a number or `auto`."},
	{"cluster-autoscaler.kubernetes.io/scale-down-disabled", "Node",
		"`true` keeps a node group from removing the Node."},
	{"cluster-autoscaler.kubernetes.io/safe-to-evict", "Pod",
		"`false` keeps a node group from removing the Pod's Node."},
}

var writtenAnnotations = []annotation{
	{"gce-reconciler.dev/resources", "Service",
		"The load balancer's GCE resources, as `kind/name` with commas between."},
	{"gce-reconciler.dev/last-applied", "Service",
		"Hashes of the values on which GCE and the Service last agreed. They tell an edit of the Service " +
			"from drift."},
	{"gce-reconciler.dev/notes", "Service",
		"Lasting facts, such as the settings that had no effect when the load balancer was adopted."},
	{"gce-reconciler.dev/load-balancer-state", "Service",
		"The forwarding rules to restore if their replacement fails, and any change that GCE has refused."},
	{"gce-reconciler.dev/instance-id", "Node", "The VM's numeric id."},
	{"gce-reconciler.dev/attach-limit", "Node", "The limit on disks that is in force."},
	{"gce-reconciler.dev/cordoned-by", "Node", "The NodeGroup that has cordoned it."},
	{"gce-reconciler.dev/admitted", "Lease",
		"The attachments that the attach guard has admitted to the Lease's Node."},
}

func (p *page) annotations() {
	p.paragraph("## Annotations")
	p.annotationTable(serviceAnnotations, "On a Service", "Supported", "Meaning")
	p.paragraph("An unsupported annotation raises an `AnnotationIgnored` Event. So does a key that is within three letters " +
		"of a supported one, or has its name under another domain in this table, unless the Service has the right key too.")
	p.paragraph("A supported annotation with the wrong letter case, or " +
		"with stray quotes or spaces, is either read as you meant it or ignored with that Event. A new " +
		"Service whose type differs from `Internal` only in those ways is refused. Any other value makes it " +
		"public, and raises the Event unless it is `External`. A `loadBalancerClass` outranks the type.")
	p.annotationTable(otherAnnotations, "On other objects", "Kind", "Meaning")
	p.paragraph("gce-reconciler writes the following annotations itself. It does not write ingress-gce's " +
		"`service.kubernetes.io/*` annotations.")
	p.annotationTable(writtenAnnotations, "Annotation", "Kind", "What it holds")
}

func (p *page) annotationTable(rows []annotation, header ...string) {
	p.table(header...)
	for _, a := range rows {
		p.row(code(a.key), a.scope, a.meaning)
	}
}
