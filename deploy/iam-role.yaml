# gcloud iam roles create gceReconciler --project PROJECT --file deploy/iam-role.yaml
title: gce-reconciler
description: Reads VMs and disks, manages the routes and load balancers of a Kubernetes cluster, and scales node groups.
stage: GA
includedPermissions:
  # Start-up: a project number's ID, and the region's zones.
  - compute.projects.get
  - compute.zones.list
  # Nodes.
  - compute.instances.get
  - compute.instances.list
  # Volumes, zonal and regional.
  - compute.disks.list
  # Attach limits.
  - compute.machineTypes.get
  # Node groups, zonal and regional.
  - compute.instanceGroupManagers.get
  - compute.instanceGroupManagers.list
  - compute.instanceGroupManagers.update
  # Load balancers of both kinds.
  - compute.instances.use
  - compute.addresses.create
  - compute.addresses.delete
  - compute.addresses.get
  - compute.addresses.list
  - compute.addresses.use
  - compute.forwardingRules.create
  - compute.forwardingRules.delete
  - compute.forwardingRules.get
  - compute.forwardingRules.list
  # External load balancers.
  - compute.forwardingRules.setTarget
  - compute.httpHealthChecks.create
  - compute.httpHealthChecks.delete
  - compute.httpHealthChecks.get # for patch
  - compute.httpHealthChecks.list
  - compute.httpHealthChecks.update
  - compute.httpHealthChecks.useReadOnly
  - compute.targetPools.addHealthCheck
  - compute.targetPools.addInstance
  - compute.targetPools.create
  - compute.targetPools.delete
  - compute.targetPools.list
  - compute.targetPools.removeHealthCheck
  - compute.targetPools.removeInstance
  - compute.targetPools.use
  # Internal load balancers.
  - compute.addresses.createInternal
  - compute.addresses.deleteInternal
  - compute.addresses.useInternal
  - compute.forwardingRules.update
  - compute.healthChecks.create
  - compute.healthChecks.delete
  - compute.healthChecks.get # for patch
  - compute.healthChecks.list
  - compute.healthChecks.update
  - compute.healthChecks.useReadOnly
  - compute.instanceGroups.create
  - compute.instanceGroups.delete
  - compute.instanceGroups.get # for listInstances
  - compute.instanceGroups.list
  - compute.instanceGroups.update
  - compute.instanceGroups.use
  - compute.regionBackendServices.create
  - compute.regionBackendServices.delete
  - compute.regionBackendServices.get
  - compute.regionBackendServices.list
  - compute.regionBackendServices.update
  - compute.regionBackendServices.use
  # Internal IPs. On a Shared VPC, grant these in the host project.
  - compute.networks.use
  - compute.subnetworks.use
  # Firewall rules. On a Shared VPC, these too belong in the host project.
  - compute.firewalls.create
  - compute.firewalls.delete
  - compute.firewalls.get # for patch
  - compute.firewalls.list
  - compute.firewalls.update
  - compute.networks.updatePolicy
  # Routes, which also need networks.updatePolicy. They too belong in the host project.
  - compute.routes.create
  - compute.routes.delete
  - compute.routes.list
  # Waiting for writes.
  - compute.zoneOperations.get
  - compute.regionOperations.get
  - compute.globalOperations.get
  # Following the writes of an earlier leader.
  - compute.zoneOperations.list
  - compute.regionOperations.list
  - compute.globalOperations.list
