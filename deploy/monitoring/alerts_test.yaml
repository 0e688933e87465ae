# promtool test rules deploy/monitoring/alerts_test.yaml
# A check without exp_alerts asserts that the alert is not firing.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a failover is quiet, and standbys alone are not, whoever else leads
    interval: 1m
    input_series:
      - series: leader_election_master_status{job="gce-reconciler", pod="a"}
        values: 1x4 0x15
      - series: leader_election_master_status{job="gce-reconciler", pod="b"}
        values: 0x5 1x3 0x10
      - series: leader_election_master_status{job="kube-scheduler"}
        values: 1x20
    alert_rule_test:
      - {alertname: GCEReconcilerNoLeader, eval_time: 4m}
      - {alertname: GCEReconcilerNoLeader, eval_time: 5m}
      - {alertname: GCEReconcilerNoLeader, eval_time: 11m}
      - alertname: GCEReconcilerNoLeader
        eval_time: 12m
        exp_alerts: &no-leader
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No replica of gce-reconciler leads, or none can be scraped."}

  - name: every replica is down
    interval: 1m
    input_series:
      - series: leader_election_master_status{job="gce-reconciler", pod="a"}
        values: 1x4 stale
    alert_rule_test:
      - {alertname: GCEReconcilerNoLeader, eval_time: 7m, exp_alerts: *no-leader}

  - name: a stream of joins is quiet, and one stuck Node is one alert
    interval: 1m
    input_series:
      - series: gce_reconciler_oldest_uninitialized_node_age_seconds{job="gce-reconciler", pod="a"}
        values: 2x9 0+60x9 0
      - series: gce_reconciler_oldest_uninitialized_node_age_seconds{job="gce-reconciler", pod="b"}
        values: 2x9 0+60x9 0
    alert_rule_test:
      - {alertname: GCEReconcilerNodesUninitialized, eval_time: 9m}
      - {alertname: GCEReconcilerNodesUninitialized, eval_time: 17m}
      - alertname: GCEReconcilerNodesUninitialized
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A Node is 8m 0s old and still uninitialised.}
      - {alertname: GCEReconcilerNodesUninitialized, eval_time: 20m}

  - name: a burst of throttling is quiet, and lasting throttling is not
    interval: 1m
    input_series:
      - series: gce_reconciler_gce_calls_total{job="gce-reconciler", result="ok"}
        values: 0+100x50
      - series: gce_reconciler_gce_calls_total{job="gce-reconciler", result="throttled"}
        values: 0 40x18 41+1x14 55x15
    alert_rule_test:
      - {alertname: GCEReconcilerThrottled, eval_time: 3m}
      - {alertname: GCEReconcilerThrottled, eval_time: 15m}
      - {alertname: GCEReconcilerThrottled, eval_time: 29m}
      - alertname: GCEReconcilerThrottled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Compute Engine keeps refusing calls for lack of rate quota.}
      - {alertname: GCEReconcilerThrottled, eval_time: 45m}

  - name: only the shard that is not refreshed is named
    interval: 1m
    input_series:
      - series: gce_reconciler_cache_age_seconds{job="gce-reconciler", kind="instances", project="p", zone="us-central1-a"}
        values: 65x12
      - series: gce_reconciler_cache_age_seconds{job="gce-reconciler", kind="instances", project="p", zone="us-central1-b"}
        values: 0+60x9 5x2
      - series: gce_reconciler_cache_refresh_interval_seconds{job="gce-reconciler", kind="instances", project="p", zone="us-central1-b"}
        values: 60x12
      - series: gce_reconciler_cache_age_seconds{job="gce-reconciler", kind="instances", project="with-events", zone="us-central1-b"}
        values: 0+60x11
      - series: gce_reconciler_cache_refresh_interval_seconds{job="gce-reconciler", kind="instances", project="with-events", zone="us-central1-b"}
        values: 600x12
    alert_rule_test:
      - {alertname: GCEReconcilerShardStale, eval_time: 7m}
      - alertname: GCEReconcilerShardStale
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, kind: instances, project: p, zone: us-central1-b}
            exp_annotations: {summary: The instances of p in us-central1-b were last listed 8m 0s ago.}
      - {alertname: GCEReconcilerShardStale, eval_time: 10m}

  - name: deletions that stay over the cap
    interval: 1m
    input_series:
      - series: gce_reconciler_node_deletions_deferred_total{job="gce-reconciler"}
        values: 0x4 100+100x20 0x10
    alert_rule_test:
      - {alertname: GCEReconcilerDeletionCapReached, eval_time: 19m}
      - alertname: GCEReconcilerDeletionCapReached
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: More Nodes have lost their VMs than --node-deletions-per-minute lets go.}
      - {alertname: GCEReconcilerDeletionCapReached, eval_time: 30m}

  - name: 1,000 Spot VMs go at once, and no alert fires at any time
    interval: 1m
    input_series:
      - series: leader_election_master_status{job="gce-reconciler"}
        values: 1x40
      - series: gce_reconciler_vm_stops_total{job="gce-reconciler", reason="VMPreempted"}
        values: 0 0 1000x38
      - series: gce_reconciler_nodes_missing_vm{job="gce-reconciler"}
        values: 0 0 1000 0x37
      - series: gce_reconciler_nodes_deleted_total{job="gce-reconciler"}
        values: 0 0 0+100x10 1000x27
      - series: gce_reconciler_node_deletions_deferred_total{job="gce-reconciler"}
        values: 0 0 0 900 1700 2400 3000 3500 3900 4200 4400 4500x29
      - series: gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="route", name="spot-1", state="failing", reason="VMMissing"}
        values: _ _ 1x12 stale
      - series: gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="node_group", name="spot", state="pending", reason="WaitingForNodes"}
        values: _ _ 1x38
    promql_expr_test:
      - expr: max_over_time(ALERTS{alertstate="firing"}[40m])
        eval_time: 40m
        exp_samples: []

  - name: a contradicted setting is named
    interval: 1m
    input_series:
      - series: gce_reconciler_setting_contradicted{job="gce-reconciler", setting="node-tags"}
        values: 0 0 1x10
      - series: gce_reconciler_setting_contradicted{job="gce-reconciler", setting="local-zone"}
        values: 0x12
    alert_rule_test:
      - {alertname: GCEReconcilerSettingContradicted, eval_time: 1m}
      - alertname: GCEReconcilerSettingContradicted
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, setting: node-tags}
            exp_annotations:
              summary: The cluster contradicts the setting node-tags, and the writes that depend on it are held back.

  - name: paced removals page only if they last
    interval: 1m
    input_series:
      - series: gce_reconciler_paced_removals{job="gce-reconciler", kind="routes"}
        values: 0 30 20 0 0 140x10
    alert_rule_test:
      - {alertname: GCEReconcilerRemovalsPaced, eval_time: 2m}
      - alertname: GCEReconcilerRemovalsPaced
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, kind: routes}
            exp_annotations:
              summary: 140 running VMs have lost their Nodes, and their routes are being removed.

  - name: a conflicting writer that goes on
    interval: 5m
    input_series:
      - series: gce_reconciler_contested_writes_total{job="gce-reconciler", controller="nodes"}
        values: 0+1x10
      - series: gce_reconciler_contested_writes_total{job="gce-reconciler", controller="routes"}
        values: 0 1x10
    alert_rule_test:
      - alertname: GCEReconcilerConflictingWriter
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, controller: nodes}
            exp_annotations:
              summary: Another writer keeps undoing the writes of the nodes controller.

  - name: a leader whose informers stay behind
    interval: 1m
    input_series:
      - series: gce_reconciler_informers_behind{job="gce-reconciler"}
        values: 0 3 0 1x10
    alert_rule_test:
      - {alertname: GCEReconcilerLeaderBehind, eval_time: 2m}
      - alertname: GCEReconcilerLeaderBehind
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The leader does nothing, because its informers have not caught up with the API server.

  - name: a Ready Node stays without its VM
    interval: 1m
    input_series:
      - series: gce_reconciler_nodes_missing_vm{job="gce-reconciler"}
        values: 0 3 3 0 1x20
    alert_rule_test:
      - {alertname: GCEReconcilerNodeWithoutVM, eval_time: 12m}
      - alertname: GCEReconcilerNodeWithoutVM
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Some Nodes are Ready although the VM in their providerID does not exist, and get no load-balancer traffic.

  - name: a load balancer that stays down is named, whatever the reasons, and a short gap is quiet
    interval: 1m
    input_series:
      - series: gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="load_balancer", namespace="shop", name="web", state="down", reason="NoForwardingRule"}
        values: _ 1 stale _ _ 1 1 stale
      - series: gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="load_balancer", namespace="shop", name="web", state="down", reason="NoFirewallRule"}
        values: _ _ _ _ _ _ _ 1 1 stale
    alert_rule_test:
      - {alertname: GCEReconcilerLoadBalancerDown, eval_time: 3m}
      - {alertname: GCEReconcilerLoadBalancerDown, eval_time: 6m}
      - alertname: GCEReconcilerLoadBalancerDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, name: web}
            exp_annotations: {summary: The load balancer of Service shop/web is published and not serving.}
      - {alertname: GCEReconcilerLoadBalancerDown, eval_time: 10m}

  - name: other unhealthy objects warn once they last, and page nobody
    interval: 1m
    input_series:
      - series: gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="load_balancer", namespace="shop", name="new", state="failing", reason="QuotaExceeded"}
        values: 1x250
      - series: gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="load_balancer", namespace="shop", name="web", state="paused", reason="Paused"}
        values: 1x250
      - series: gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="route", name="a", state="failing", reason="FailedToCreateRoute"}
        values: 1x250
      - series: gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="route", name="b", state="failing", reason="FailedToCreateRoute"}
        values: 1x250
      - series: gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="volume", name="pv", state="failing", reason="DiskNotFound"}
        values: 1x250
      - series: gce_reconciler_unhealthy_objects{job="gce-reconciler", kind="node_group", name="gpus", state="failing", reason="Stockout"}
        values: 1x250
    alert_rule_test:
      - {alertname: GCEReconcilerLoadBalancerDown, eval_time: 245m}
      - {alertname: GCEReconcilerLoadBalancerFailing, eval_time: 14m}
      - alertname: GCEReconcilerLoadBalancerFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, name: new}
            exp_annotations: {summary: The load balancer of Service shop/new cannot be made or changed.}
      - {alertname: GCEReconcilerLoadBalancerHeld, eval_time: 239m}
      - alertname: GCEReconcilerLoadBalancerHeld
        eval_time: 241m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, name: web, state: paused}
            exp_annotations: {summary: Service shop/web has been paused for hours.}
      - alertname: GCEReconcilerRoutesFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 2 Nodes cannot get a route for their Pods.}
      - alertname: GCEReconcilerVolumesFailing
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 1 PersistentVolumes cannot be matched to a disk.}
      - alertname: GCEReconcilerNodeGroupFailing
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, name: gpus}
            exp_annotations: {summary: NodeGroup gpus cannot reach its size.}

  - name: one repair of drift is news, and one write over quota is not
    interval: 1m
    input_series:
      - series: gce_reconciler_drift_repairs_total{job="gce-reconciler", controller="load-balancers", kind="firewalls"}
        values: 0 0 1x40
      - series: gce_reconciler_gce_calls_total{job="gce-reconciler", method="routes.insert", result="quota_exceeded"}
        values: 0 1x40
      - series: gce_reconciler_gce_calls_total{job="gce-reconciler", method="addresses.insert", result="quota_exceeded"}
        values: 0 1x9 2x9 3x9 4x9
    alert_rule_test:
      - alertname: GCEReconcilerDriftRepaired
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: info, kind: firewalls}
            exp_annotations: {summary: "Somebody changed our firewalls in GCE, and the change was undone."}
      - {alertname: GCEReconcilerDriftRepaired, eval_time: 15m}
      - alertname: GCEReconcilerQuotaExceeded
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, method: addresses.insert}
            exp_annotations: {summary: Compute Engine keeps refusing addresses.insert for lack of resource quota.}
