# The meaning of each Event reason, by the package that declares it. A test holds it to the source.
# An Event is a Warning unless it is marked normal. notEvents has the strings
# that only look like one's reason, such as the reasons of conditions.

- package: nodes
  title: Node Events
  note: See [Nodes](nodes.md). A Node, or any other object, gets the Warning `ConflictingWriter` if [somebody else keeps undoing a write of ours](nodes.md#other-writers).
  events:
    - reason: VMNotIdentified
      object: Node
      meaning: Several VMs match and the kubelet's addresses single out none, or the providerID is malformed. The Node is kept.
    - reason: VMNotFound
      object: Node
      meaning: An uninitialised Node is nearly a minute old and has no VM. One that is not Ready is deleted before then.
    - reason: VMLookupDelayed
      object: Node
      meaning: An uninitialised Node is nearly a minute old, and GCE is slow, fails or refuses to show its VM or a zone that may hold it. Or a Node is not Ready and we may not read its VM. The message has GCE's reason.
    - reason: NodeAddressesRefused
      object: Node
      meaning: The VM has no address, or none that matches `--node-ip`. A joining Node stays tainted.
    - reason: VMMissing
      object: Node
      meaning: The Node is Ready, but the VM in its providerID does not exist. The message names a VM of that name in another zone, if there is one. Drain and delete the Node, then restart its kubelet.
    - reason: VMReplaced
      object: Node
      meaning: The VM's id has changed.
    - reason: NodeUpdateFailed
      object: Node
      meaning: The API server refused a change to the Node, or could not be reached. It is retried. A joining Node stays tainted.
    - reason: DeletingNode
      object: Node
      normal: true
      meaning: The Node was deleted. The message says why.
    - reason: DeletingNodeFailed
      object: Node
      meaning: The API server refused the deletion. It is retried, with an Event each time.

- package: ipam
  title: Pod range Events
  note: See [Pod ranges](pod-ranges.md#events), which says how to register a Node again.
  events:
    - reason: CIDRNotAvailable
      object: Node
      meaning: With `RangeAllocator`, the cluster range is full. Delete a Node or widen `--cluster-cidr`; a waiting Node gets a freed block at once. With `CloudAllocator`, the VM lacks an alias range or IPv6 address, and the Node gets its range once it has one.
    - reason: CIDROverlap
      object: Node
      meaning: The range overlaps another Node's or the Services'. Up to three overlaps are named. Stop the second allocator, and register one of the Nodes again.
    - reason: CIDROutsideCluster
      object: Node
      meaning: The range is not within `--cluster-cidr`. Check the flag. Other Nodes are served as usual.
    - reason: CIDRMismatch
      object: Node
      meaning: Routes are off, and the VM does not have the Node's range, perhaps because it was replaced. Unless the network plugin carries the traffic, register the Node again or give the VM the range.

- package: routes
  title: Route Events
  note: See [Routes](routes.md#networkunavailable).
  events:
    - reason: FailedToCreateRoute
      object: Node
      meaning: A route is missing. GCE refused it or gave no definite answer, the quota is full, the VM is missing or ambiguous, or another Node has the range.

- package: volumes
  title: Volume Events
  note: See [Volumes](volumes.md).
  events:
    - reason: TopologyConflict
      object: PersistentVolume
      meaning: A label or the affinity contradicts the disk's place. Correct the label, or recreate the volume.
    - reason: AmbiguousDisk
      object: PersistentVolume
      meaning: The name exists in several places. Set the zone label.
    - reason: DiskNotFound
      object: PersistentVolume
      meaning: There is no disk once the volume is 30 s old, or no labelled multi-zone copy. Create or label the disk.
    - reason: DiskLookupDelayed
      object: PersistentVolume
      meaning: GCE is failing or throttling, and the volume is 30 s old. It is retried.
    - reason: InvalidDiskReference
      object: PersistentVolume
      meaning: The handle or `pdName` is malformed. Recreate the volume.

- package: loadbalancers
  title: Load-balancer Events
  note: The Service's condition has the [cause of a problem](load-balancers.md#problems).
  notEvents: [InvalidConfiguration, Unsupported, IPUnavailable, NameTaken, NoFirewallTag, QuotaExceeded, GCEError]
  events:
    - reason: EnsuringLoadBalancer
      object: Service
      normal: true
      meaning: A creation or change has begun.
    - reason: EnsuredLoadBalancer
      object: Service
      normal: true
      meaning: It has ended.
    - reason: DeletingLoadBalancer
      object: Service
      normal: true
      meaning: A deletion has begun.
    - reason: DeletedLoadBalancer
      object: Service
      normal: true
      meaning: It has ended.
    - reason: SyncLoadBalancerFailed
      object: Service
      meaning: The Service cannot be served as it is written, or GCE refused a call.
    - reason: DeleteLoadBalancerFailed
      object: Service
      meaning: GCE refused a call. The finalizers stay, and it is retried.
    - reason: LoadBalancerIPChanged
      object: Service
      meaning: The message gives the old IP and the new.
    - reason: UnAvailableLoadBalancer
      object: Service
      meaning: No Node is behind the load balancer.
    - reason: LoadBalancerManualChange
      object: Service
      normal: true
      meaning: A shared VPC's host project refuses a firewall change. The message has the `gcloud` commands for its administrator.
    - reason: BackendLimit
      object: Service
      meaning: An internal load balancer reaches only 250 VMs, and there are more hosts.
    - reason: IPv4Only
      object: Service
      meaning: The Service requires both IP families, and gets IPv4.
    - reason: ILBOptionsIgnored
      object: Service
      meaning: A legacy network has no subnets or global access.

- package: lbhosts
  title: Host Events
  note: See [Hosts](load-balancers.md#hosts).
  events:
    - reason: UpdateLoadBalancerFailed
      object: Service
      meaning: GCE refused a change of members or tags; of a shared part, one of its Services hears. It is retried with backoff, up to a minute apart.
    - reason: InstanceGroupFull
      object: Service
      meaning: A zone has more hosts than its group holds.
    - reason: LoadBalancerManualChange
      object: Service
      normal: true
      meaning: A shared VPC's host project refuses a change of target tags. The message has the `gcloud` command.
    - reason: NoFirewallTag
      object: Node
      meaning: The VM contributes no tag. The message lists the fixes.
    - reason: NotInInstanceGroup
      object: Node
      meaning: The VM is on another subnet than its zone's group, or GCE refused it.

- package: attachlimits
  title: Attach limit Events
  note: See [Attach limits](attach-limits.md).
  events:
    - reason: InvalidAttachLimit
      object: Node
      meaning: The annotation is neither `auto` nor a number from 1 to 1,000.
    - reason: CSIDriverRestartNeeded
      object: Node
      meaning: The scheduler goes by another figure until the driver's Pod on this Node restarts. That helps only with driver v1.17.14, v1.18.1, v1.19.0 or later, whose node plugin may `get` Nodes. It is Normal when a limit has been withdrawn.
    - reason: AttachLimitIgnored
      object: Node
      meaning: The same, on a shared-core type, where a restart does not help.
    - reason: AttachLimitUnknown
      object: Node
      meaning: The limit is `auto`, and the machine type or the VM's disks cannot be read. The Node stays schedulable, with the limit that the message gives.
    - reason: AttachLimitTooHigh
      object: Node
      meaning: The limit applies, but GCE or the driver will cap it. Raised once for each machine type and limit.

- package: nodegroups
  title: Node group Events
  note: Each Warning is also a reason of the [`Ready` condition](node-groups.md#status).
  notEvents: [AsDesired, Creating, WaitingForNodes, Draining, Deleting, SizeContested]
  events:
    - reason: CreatingInstances
      object: NodeGroup
      normal: true
      meaning: VMs were asked for. The message names some of them.
    - reason: DeletingInstances
      object: NodeGroup
      normal: true
      meaning: VMs are being deleted. The message names some of them.
    - reason: AbandoningInstances
      object: NodeGroup
      normal: true
      meaning: Placeholders whose names are taken leave the group, without the deletion of any VM or disk.
    - reason: Stockout
      object: NodeGroup
      meaning: The zone has no capacity for some VMs. Growth backs off.
    - reason: QuotaExceeded
      object: NodeGroup
      meaning: A resource quota leaves no room for some VMs. Growth backs off.
    - reason: CreationFailed
      object: NodeGroup
      meaning: Some VMs could not be created for another reason, which the message gives. Growth backs off.
    - reason: DrainBlocked
      object: NodeGroup
      meaning: A Pod holds up a Node's removal. The message names it.
    - reason: DeletionFailed
      object: NodeGroup
      meaning: GCE refused to delete or abandon VMs. It is retried.
    - reason: GroupNotFound
      object: NodeGroup
      meaning: The managed instance group does not exist.
    - reason: GroupUnreadable
      object: NodeGroup
      meaning: Reading it fails.
    - reason: Autoscaled
      object: NodeGroup
      meaning: It has a GCE autoscaler. Delete that or the NodeGroup.
    - reason: ClaimedTwice
      object: NodeGroup
      meaning: Several NodeGroups name it. Delete all but one.

- package: settings
  title: Setting Events
  note: See [Safeguards](safeguards.md#settings-that-the-cluster-contradicts).
  events:
    - reason: SettingContradicted
      object: Node, Service, PersistentVolume, NodeGroup
      meaning: The Nodes, their VMs or live resources contradict a setting, and the writes that depend on it are held back. The message names the setting and the evidence.

- package: rivals
  title: Events about other writers
  note: See [Safeguards](safeguards.md#other-writers).
  events:
    - reason: ConflictingWriter
      object: Node, Service, PersistentVolume, NodeGroup
      meaning: Somebody keeps changing a field that we repair, on the object or on one of its GCE resources. Repairs slow down to one in five minutes.

- package: orphans
  title: Removal Events
  note: See [Safeguards](safeguards.md#nodes-that-vanish).
  events:
    - reason: RemovalsPaced
      object: Node, Service
      meaning: Many Nodes have vanished while their VMs run, so their routes and load-balancer memberships are removed only a few at a time.
