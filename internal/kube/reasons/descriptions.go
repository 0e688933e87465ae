package reasons

// Type is the type of a reason's Events.
type Type string

// The types.
const (
	Normal  Type = "Normal"
	Warning Type = "Warning"
	// Condition is for a reason that is found on a condition, with no Event of its own.
	Condition Type = "Condition"
)

// Description is a row of docs/reference.md.
type Description struct {
	Reason string
	Type   Type
	// Objects names the kinds of object that get the reason.
	Objects string
	Meaning string
}

// Group is a section of docs/reference.md. Its text is Markdown.
type Group struct {
	Title, Note string
	Reasons     []Description
}

// Groups describes every reason, for users.
func Groups() []Group {
	return []Group{
		{
			Title: "Node Events",
			Note:  "See [A Node stays tainted](troubleshoot.md#a-node-stays-tainted).",
			Reasons: []Description{
				{VMNotIdentified, Warning, "Node",
					"Several VMs match and the kubelet's addresses single out none, or the providerID is malformed. The " +
						"Node is kept."},
				{VMNotFound, Warning, "Node",
					"An uninitialised Node is nearly a minute old and has no VM. One that is not Ready is deleted before " +
						"then."},
				{VMLookupDelayed, Warning, "Node",
					"An uninitialised Node is nearly a minute old, and GCE is slow, fails or refuses to show its VM or a " +
						"zone that may hold it. Or a Node is not Ready and we may not read its VM. The message has GCE's " +
						"reason."},
				{NodeAddressesRefused, Warning, "Node",
					"The VM has no address, or none that matches `--node-ip`. A joining Node stays tainted."},
				{VMMissing, Warning, "Node",
					"The Node is Ready, but the VM in its providerID does not exist. The message names a VM of that name " +
						"in another zone, if there is one. Drain and delete the Node, then restart its kubelet."},
				{VMReplaced, Warning, "Node", "The VM's id has changed."},
				{VMStopped, Warning, "Node", "The VM has stopped or been suspended, and is not a Spot VM."},
				{VMPreempted, Warning, "Node",
					"A Spot or preemptible VM has stopped, gone or been replaced while its Node was in use. GCE does not " +
						"show why, so a person may have done it."},
				{NodeUpdateFailed, Warning, "Node",
					"The API server refused a change to the Node, or could not be reached. It is retried. A joining Node " +
						"stays tainted."},
				{DeletingNode, Normal, "Node", "The Node was deleted. The message says why."},
				{DeletingNodeFailed, Warning, "Node",
					"The API server refused the deletion. It is retried, with an Event each time."},
			},
		},
		{
			Title: "Pod range Events",
			Note:  "To register a Node again, drain it, delete it and restart its kubelet.",
			Reasons: []Description{
				{CIDRNotAvailable, Warning, "Node",
					"With `RangeAllocator`, the cluster range is full. Delete a Node or widen `--cluster-cidr`; a waiting " +
						"Node gets a freed block at once. With `CloudAllocator`, the VM lacks an alias range or IPv6 " +
						"address, and the Node gets its range once it has one."},
				{CIDROverlap, Warning, "Node",
					"The range overlaps another Node's or the Services'. Up to three overlaps are named. Stop the second " +
						"allocator, and register one of the Nodes again."},
				{CIDROutsideCluster, Warning, "Node",
					"The range is not within `--cluster-cidr`. Check the flag. Other Nodes are served as usual."},
				{CIDRMismatch, Warning, "Node",
					"Routes are off, and the VM does not have the Node's range, perhaps because it was replaced. Unless " +
						"the network plugin carries the traffic, register the Node again or give the VM the range."},
			},
		},
		{
			Title: "Route Events",
			Note:  "See [Manage Nodes](nodes.md#give-nodes-pod-ranges-and-routes).",
			Reasons: []Description{
				{FailedToCreateRoute, Warning, "Node",
					"A route is missing. GCE refused it or gave no definite answer, the quota is full, the VM is missing " +
						"or ambiguous, or another Node has the range."},
				{NoRouteCreated, Condition, "Node",
					"`NetworkUnavailable` is true: the Node's pod range is not reachable yet."},
				{RouteCreated, Condition, "Node", "`NetworkUnavailable` is false."},
			},
		},
		{
			Title: "Volume Events",
			Note:  "See [Manage volumes](volumes.md).",
			Reasons: []Description{
				{TopologyConflict, Warning, "PersistentVolume",
					"A label or the affinity contradicts the disk's place. Correct the label, or recreate the volume."},
				{AmbiguousDisk, Warning, "PersistentVolume", "The name exists in several places. Set the zone label."},
				{DiskNotFound, Warning, "PersistentVolume",
					"There is no disk once the volume is 30 s old, or no labelled multi-zone copy. Create or label the " +
						"disk."},
				{DiskLookupDelayed, Warning, "PersistentVolume",
					"GCE is failing or throttling, and the volume is 30 s old. It is retried."},
				{InvalidDiskReference, Warning, "PersistentVolume",
					"The handle or `pdName` is malformed. Recreate the volume."},
			},
		},
		{
			Title: "Load-balancer Events",
			Note: "The first nine reasons are only Events. While [something is wrong](troubleshoot.md#my-service-is-pending), " +
				"the Service's conditions `gce-reconciler.dev/Degraded` and `gce-reconciler.dev/Ready` have one of the others.",
			Reasons: []Description{
				{EnsuringLoadBalancer, Normal, "Service", "A creation or change has begun."},
				{EnsuredLoadBalancer, Normal, "Service", "It has ended."},
				{DeletingLoadBalancer, Normal, "Service", "A deletion has begun."},
				{DeletedLoadBalancer, Normal, "Service", "It has ended."},
				{SyncLoadBalancerFailed, Warning, "Service",
					"The Service cannot be served as it is written, or GCE refused a call. The condition has the cause."},
				{DeleteLoadBalancerFailed, Warning, "Service",
					"GCE refused a call. The finalizers stay, and it is retried."},
				{LoadBalancerIPChanged, Warning, "Service", "The message gives the old IP and the new."},
				{StoppingTraffic, Warning, "Service",
					"A forwarding rule in use is about to be deleted, in order to be replaced. The message says what changes."},
				{AddressKept, Warning, "Service",
					"A deletion leaves our address reserved, because a `spec.loadBalancerIP` names it or something uses it."},
				{UnAvailableLoadBalancer, Warning, "Service", "No Node is behind the load balancer."},
				{LoadBalancerManualChange, Warning, "Service",
					"A shared VPC's host project refuses a firewall change. The message has the `gcloud` commands for its " +
						"administrator."},
				{BackendLimit, Warning, "Service",
					"An internal load balancer on instance groups reaches only 250 VMs, and there are more hosts. " +
						"Or the Nodes need more endpoint groups than the 50 that a backend service takes."},
				{IPv4Only, Warning, "Service", "The Service requires both IP families, and gets IPv4."},
				{IPFamilyClosed, Warning, "Service", "The source ranges have none of one IP family, so its clients are shut out."},
				{IPFamilyOpen, Warning, "Service",
					"An adopted firewall rule lets in more than is asked for: a whole IP family, or the clients of other Services."},
				{IngressGCERunning, Warning, "Service", "ingress-gce holds its Lease, and may write to the same load balancer."},
				{NoController, Warning, "Service",
					"The Service needs `--lb-backend-services` or ingress-gce, and nobody has taken it up within a minute."},
				{ILBOptionsIgnored, Warning, "Service", "A legacy network has no subnets or global access."},
				{AnnotationIgnored, Warning, "Service", "An annotation has no effect. The message names it and says why."},
				{NoForwardingRule, Warning, "Service",
					"A forwarding rule for the published IP is missing, so its traffic is dropped."},
				{Waiting, Normal, "Service",
					"A wait has lasted 45 s, or a new leader's first read 5 minutes. The message says what is awaited."},
				{GCEError, Condition, "Service", "GCE refused a call, or a read has failed for 15 s. It is retried."},
				{QuotaExceeded, Condition, "Service", "A resource quota is full."},
				{InvalidConfiguration, Condition, "Service",
					"A field or annotation is malformed, or one that is needed is missing."},
				{Unsupported, Condition, "Service",
					"The Service uses SCTP, has more port ranges than a firewall rule takes, " +
						"or asks for what its kind of load balancer cannot do."},
				{IPUnavailable, Condition, "Service", "The wanted IP is not reserved, is in use, or is in another tier."},
				{NameTaken, Condition, "Service",
					"A resource has the name that we need, and its description says that it is not ours."},
				{NoFirewallTag, Condition, "Service", "No Node's VM has a network tag that a firewall rule could target."},
			},
		},
		{
			Title: "Load-balancer readiness",
			Note:  "These are the other reasons of the condition [`gce-reconciler.dev/Ready`](services.md).",
			Reasons: []Description{
				{Serving, Condition, "Service", "The load balancer is as the Service asks."},
				{Provisioning, Condition, "Service", "It is being created."},
				{Updating, Condition, "Service", "It is being changed or repaired."},
				{Deleting, Condition, "Service", "It is being deleted."},
				{Paused, Normal, "Service",
					"The Service is [paused](services.md#keep-a-hand-edit). The message says what is held back. It is a " +
						"Warning if the Service has gone and left its load balancer."},
				{Drifted, Warning, "Service",
					"Somebody has edited a GCE resource, and `--lb-drift=report`" +
						" leaves it so. The message gives the field and both values."},
			},
		},
		{
			Title: "Host Events",
			Note:  "See [Expose a Service](services.md#choose-its-nodes).",
			Reasons: []Description{
				{UpdateLoadBalancerFailed, Warning, "Service",
					"GCE refused a change of members or tags. For a shared resource, the Event goes to one of its " +
						"Services. It is retried with backoff, up to a minute apart."},
				{InstanceGroupFull, Warning, "Service", "A zone has more hosts than its group holds."},
				{LoadBalancerManualChange, Warning, "Service",
					"A shared VPC's host project refuses a change of target tags. The message has the `gcloud` command."},
				{NoFirewallTag, Warning, "Node", "The VM contributes no tag. The message lists the fixes."},
				{NotInInstanceGroup, Warning, "Node",
					"The VM is on another subnet than its zone's group, or GCE refused it."},
			},
		},
		{
			Title: "Attach limit Events",
			Note:  "See [Manage volumes](volumes.md#limit-the-disks-on-a-node).",
			Reasons: []Description{
				{InvalidAttachLimit, Warning, "Node", "The annotation is neither `auto` nor a number from 1 to 1,000."},
				{CSIDriverRestartNeeded, Warning, "Node",
					"The scheduler goes by another figure until the driver's Pod on this Node restarts. That helps only " +
						"with driver v1.17.14, v1.18.1, v1.19.0 or later, whose node plugin may `get` Nodes. It is Normal " +
						"when a limit has been withdrawn."},
				{AttachLimitIgnored, Warning, "Node", "The same, on a shared-core type, where a restart does not help."},
				{AttachLimitUnknown, Warning, "Node",
					"The limit is `auto`, and the machine type or the VM's disks cannot be read. The Node stays " +
						"schedulable, with the limit that the message gives."},
				{AttachLimitTooHigh, Warning, "Node",
					"The limit applies, but GCE or the driver will cap it. Raised once for each machine type and limit."},
			},
		},
		{
			Title: "Node group Events",
			Note:  "Each Warning is also a reason of the NodeGroup's `Ready` condition.",
			Reasons: []Description{
				{CreatingInstances, Normal, "NodeGroup", "VMs were asked for. The message names some of them."},
				{DeletingInstances, Normal, "NodeGroup", "VMs are being deleted. The message names some of them."},
				{AbandoningInstances, Normal, "NodeGroup",
					"Placeholders whose names are taken leave the group, without the deletion of any VM or disk."},
				{Stockout, Warning, "NodeGroup", "The zone has no capacity for some VMs. Growth backs off."},
				{QuotaExceeded, Warning, "NodeGroup", "A resource quota leaves no room for some VMs. Growth backs off."},
				{CreationFailed, Warning, "NodeGroup",
					"Some VMs could not be created for another reason, which the message gives. Growth backs off."},
				{DrainBlocked, Warning, "NodeGroup", "A Pod holds up a Node's removal. The message names it."},
				{ScaleDownBlocked, Warning, "NodeGroup",
					"Too few Nodes may be removed to reach the size. The message names one that is kept, and says why."},
				{DeletionFailed, Warning, "NodeGroup", "GCE refused to delete or abandon VMs. It is retried."},
				{GroupNotFound, Warning, "NodeGroup", "The managed instance group does not exist."},
				{GroupUnreadable, Warning, "NodeGroup", "Reading it fails."},
				{Autoscaled, Warning, "NodeGroup", "It has a GCE autoscaler. Delete that or the NodeGroup."},
				{ClaimedTwice, Warning, "NodeGroup", "Several NodeGroups name it. Delete all but one."},
				{MalformedNodeGroup, Warning, "NodeGroup",
					"The stored object cannot be decoded. Correct the field that the message names."},
				{AsDesired, Condition, "NodeGroup",
					"Every VM has a Ready Node. It is the only reason for which `Ready` is " +
						"true."},
				{Creating, Condition, "NodeGroup", "VMs are being created."},
				{WaitingForNodes, Condition, "NodeGroup", "Some VMs have no Ready Node yet."},
				{Draining, Condition, "NodeGroup", "Nodes are being drained before their VMs are deleted."},
				{Deleting, Condition, "NodeGroup", "VMs are being deleted."},
				{SizeContested, Condition, "NodeGroup", "Somebody else keeps resizing the group."},
			},
		},
		{
			Title: "Setting Events",
			Note:  "See [Troubleshoot](troubleshoot.md#a-setting-is-contradicted).",
			Reasons: []Description{
				{SettingContradicted, Warning, "Node, Service, PersistentVolume, NodeGroup",
					"The Nodes, their VMs or live resources contradict a setting, and the writes that depend on it are " +
						"held back. The message names the setting and the evidence."},
			},
		},
		{
			Title: "Events about other writers",
			Note:  "See [Troubleshoot](troubleshoot.md#something-keeps-undoing-its-writes).",
			Reasons: []Description{
				{DriftRepaired, Warning, "Node, Service, NodeGroup",
					"One of the object's GCE resources was edited or deleted by somebody else, and we have put it right. " +
						"The message gives the field and both values."},
				{ConflictingWriter, Warning, "Node, Service, PersistentVolume, NodeGroup",
					"Somebody keeps changing a field that we repair, on the object or on one of its GCE resources. " +
						"Repairs slow down to one in five minutes."},
			},
		},
		{
			Title: "Removal Events",
			Note:  "See [Troubleshoot](troubleshoot.md#many-nodes-have-vanished).",
			Reasons: []Description{
				{RemovalsPaced, Warning, "Node, Service",
					"Many Nodes have vanished while their VMs run, so their routes and load-balancer memberships are " +
						"removed only a few at a time."},
			},
		},
	}
}
