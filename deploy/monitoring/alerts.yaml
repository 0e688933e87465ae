# docs/troubleshoot.md says what to do about each alert.
groups:
  - name: gce-reconciler
    rules:
      - alert: GCEReconcilerNoLeader
        # Other components export this metric too. absent also covers replicas that are all down.
        expr: absent(leader_election_master_status{job="gce-reconciler"} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No replica of gce-reconciler leads, or none can be scraped.

      - alert: GCEReconcilerNodesUninitialized
        # By age, since a busy cluster always has some Node that has just joined.
        expr: max(gce_reconciler_oldest_uninitialized_node_age_seconds{job="gce-reconciler"}) > 300
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A Node is {{ $value | humanizeDuration }} old and still uninitialised.

      - alert: GCEReconcilerThrottled
        # "for" outlasts the window, so that one burst does not fire.
        expr: sum(rate(gce_reconciler_gce_calls_total{job="gce-reconciler", result="throttled"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Compute Engine keeps refusing calls for lack of rate quota.

      - alert: GCEReconcilerShardStale
        # Four minutes more than the shard's own interval, which is longer while audit entries flow.
        expr: max by (kind, project, zone) (gce_reconciler_cache_age_seconds{job="gce-reconciler"} > gce_reconciler_cache_refresh_interval_seconds{job="gce-reconciler"} + 240)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.kind }} of {{ $labels.project }} in {{ $labels.zone }} were last listed {{ $value | humanizeDuration }} ago.

      - alert: GCEReconcilerDeletionCapReached
        # A wave of Spot preemptions reaches the cap too, and is over before "for" is.
        expr: sum(increase(gce_reconciler_node_deletions_deferred_total{job="gce-reconciler"}[3m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: More Nodes have lost their VMs than --node-deletions-per-minute lets go.

      - alert: GCEReconcilerSettingContradicted
        expr: max by (setting) (gce_reconciler_setting_contradicted{job="gce-reconciler"}) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The cluster contradicts the setting {{ $labels.setting }}, and the writes that depend on it are held back.

      - alert: GCEReconcilerRemovalsPaced
        # "for" outlasts a scale-down that deletes the Nodes just before their VMs.
        expr: max by (kind) (gce_reconciler_paced_removals{job="gce-reconciler"}) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: '{{ $value }} running VMs have lost their Nodes, and their {{ $labels.kind }} are being removed.'

      - alert: GCEReconcilerConflictingWriter
        expr: sum by (controller) (increase(gce_reconciler_contested_writes_total{job="gce-reconciler"}[15m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Another writer keeps undoing the writes of the {{ $labels.controller }} controller.

      - alert: GCEReconcilerLeaderBehind
        expr: max(gce_reconciler_informers_behind{job="gce-reconciler"}) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The leader does nothing, because its informers have not caught up with the API server.

      - alert: GCEReconcilerNodeWithoutVM
        expr: max(gce_reconciler_nodes_missing_vm{job="gce-reconciler"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Some Nodes are Ready although the VM in their providerID does not exist, and get no load-balancer traffic.

      - alert: GCEReconcilerLoadBalancerDown
        # The reason is left out, so that a change of reason does not start the wait again.
        expr: max by (namespace, name) (gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="load_balancer", state="down"}) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The load balancer of Service {{ $labels.namespace }}/{{ $labels.name }} is published and not serving.

      - alert: GCEReconcilerLoadBalancerFailing
        expr: max by (namespace, name) (gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="load_balancer", state="failing"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The load balancer of Service {{ $labels.namespace }}/{{ $labels.name }} cannot be made or changed.

      - alert: GCEReconcilerLoadBalancerHeld
        expr: max by (namespace, name, state) (gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="load_balancer", state=~"paused|drifted"}) > 0
        for: 4h
        labels:
          severity: warning
        annotations:
          summary: Service {{ $labels.namespace }}/{{ $labels.name }} has been {{ $labels.state }} for hours.

      - alert: GCEReconcilerRoutesFailing
        # A Node that outlives its VM, as after a preemption, needs no route.
        expr: count(max by (name) (gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="route", reason!="VMMissing"})) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value }} Nodes cannot get a route for their Pods.'

      - alert: GCEReconcilerVolumesFailing
        expr: count(max by (name) (gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="volume"})) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value }} PersistentVolumes cannot be matched to a disk.'

      - alert: GCEReconcilerNodeGroupFailing
        # "for" outlasts the replacement of preempted VMs.
        expr: max by (name) (gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="node_group", state="failing"}) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: NodeGroup {{ $labels.name }} cannot reach its size.

      - alert: GCEReconcilerDriftRepaired
        expr: sum by (kind) (increase(gce_reconciler_drift_repairs_total{job="gce-reconciler"}[10m])) > 0
        labels:
          severity: info
        annotations:
          summary: Somebody changed our {{ $labels.kind }} in GCE, and the change was undone.

      - alert: GCEReconcilerQuotaExceeded
        # Failed writes are tried again at growing intervals, hence the long window.
        expr: sum by (method) (increase(gce_reconciler_gce_calls_total{job="gce-reconciler", result="quota_exceeded"}[15m])) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: Compute Engine keeps refusing {{ $labels.method }} for lack of resource quota.
