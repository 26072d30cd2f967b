# Prometheus rules for hcloud-autoscaler. Dropping `instance` and `pod` keeps an
# alert firing through a change of leader, and keeps labels such as `cluster`.
groups:
  - name: hcloud-autoscaler
    rules:
      - alert: HetznerPoolUnhealthy
        expr: max without (instance, pod, phase) (hcloud_autoscaler_pool_phase{phase="Unhealthy"}) == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} has waited too long for a node.
          description: Servers that never join are still billed. `hcloud-autoscaler status` names them and the likely cause.

      - alert: HetznerPoolBlocked
        # Only the reasons that need a person. Sold-out types come back by themselves.
        expr: max without (instance, pod, group) (hcloud_autoscaler_gate_closed{reason=~"quota|full|token|config|user-data"}) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} is blocked from buying some or all of its servers ({{ $labels.reason }}).
          description: "`hcloud-autoscaler status` shows the limit or setting to fix."

      - alert: HetznerNodesNotWorking
        # The pool may still be healthy, because another of its types or locations works.
        expr: max without (instance, pod) (hcloud_autoscaler_gate_closed{reason=~"not-joining|unused-nodes|nodes-dying"}) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: New servers of group {{ $labels.group }} do not become working nodes ({{ $labels.reason }}).
          description: "`hcloud-autoscaler status` names the likely cause."

      - alert: HetznerServersNotManaged
        expr: |
          max without (instance, pod) (hcloud_autoscaler_unclaimed_servers) > 0
          or max without (instance, pod, phase) (hcloud_autoscaler_pool_phase{phase="Removed"}) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} has servers that are billed and that nothing will delete.
          description: The servers have no Node in this cluster, or their pool was removed from the config. `hcloud-autoscaler status` names them and their cost.

      - alert: HetznerCostCapReached
        expr: max without (instance, pod) (hcloud_autoscaler_pool_cost_capped) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} cannot grow within maxMonthlyCost.
          description: "`hcloud-autoscaler status` shows the cap and the servers that count towards it."

      - alert: HetznerPodsWaitAtLimit
        # Looking back 5 minutes bridges a change of leader.
        expr: max without (instance, pod) (max_over_time(hcloud_autoscaler_pool_stuck_pods{reason=~"maximum|cost-cap|cluster-limit"}[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Pods wait because pool {{ $labels.pool }} is at a limit ({{ $labels.reason }}).
          description: Raise the pool's maxSize (maximum), maxMonthlyCost (cost-cap), or the autoscaler's --max-nodes-total, --cores-total or --memory-total (cluster-limit).

      - alert: HetznerPodsWaitForStock
        # Pods count as stuck only for some minutes after each refused create, and the autoscaler
        # waits up to 30 minutes between attempts. So this fires for pods that are stuck and also
        # were 10 to 40 minutes before, and it holds until the next attempt would have come.
        expr: |
          max_over_time((
            max without (instance, pod) (hcloud_autoscaler_pool_stuck_pods{reason="out-of-stock"})
            and max without (instance, pod) (max_over_time(hcloud_autoscaler_pool_stuck_pods{reason="out-of-stock"}[30m] offset 10m))
          )[35m:30s]) > 0
        labels:
          severity: warning
        annotations:
          summary: Pods wait because the servers of pool {{ $labels.pool }} are sold out.
          description: Add server types or locations to the pool, which needs no restart. A type can be sold out for days.

      - alert: HetznerPodsWaitOnFault
        # It bridges the time between attempts as HetznerPodsWaitForStock does.
        expr: |
          max_over_time((
            max without (instance, pod) (hcloud_autoscaler_pool_stuck_pods{reason!~"maximum|cost-cap|cluster-limit|out-of-stock"})
            and max without (instance, pod) (max_over_time(hcloud_autoscaler_pool_stuck_pods{reason!~"maximum|cost-cap|cluster-limit|out-of-stock"}[30m] offset 10m))
          )[35m:30s]) > 0
        labels:
          severity: warning
        annotations:
          summary: Pods wait because pool {{ $labels.pool }} cannot buy a server ({{ $labels.reason }}).
          description: Fix the quota, setting or failure that `hcloud-autoscaler status` shows for the pool.

      - alert: HetznerReplacementBlocked
        # A node is blocked for an hour after its first failed drain, and that is no reason to alert.
        # A dead node and an expensive fallback have alerts of their own.
        expr: max without (instance, pod, progress) (hcloud_autoscaler_pool_replacements{progress="blocked", reason!~"dead|fallback"}) > 0
        for: 90m
        labels:
          severity: warning
        annotations:
          summary: A node of pool {{ $labels.pool }} is due for replacement ({{ $labels.reason }}) and is blocked.
          description: "`hcloud-autoscaler status` names the pod, disruption budget or setting in the way. Change that, or drain the node yourself."

      - alert: HetznerReplacementFailing
        expr: max without (instance, pod, progress) (hcloud_autoscaler_pool_replacements{progress="failing"}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The replacement of a node of pool {{ $labels.pool }} ({{ $labels.reason }}) keeps failing.
          description: Each attempt may buy a server. Fix the cause given in the Node's HetznerReplacementFailed Event, then run `hcloud-autoscaler replace NODE`.

      - alert: HetznerReplacementStalled
        # No drain fails if the new servers are sold out or never join, so this looks for progress instead.
        expr: |
          sum without (instance, pod, progress) (hcloud_autoscaler_pool_replacements{progress=~"waiting|under-way", reason=~"outdated|aged|requested"}) > 0
          unless sum without (instance, pod) (increase(hcloud_autoscaler_removals_total[15m])) > 0
        for: 3h
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} has nodes to replace ({{ $labels.reason }}), and has replaced none for 3 hours.
          description: "`hcloud-autoscaler status` says what they wait for. If new servers do not join, undo the last change to the pool. If they are sold out, add a type or location."

      - alert: HetznerDeadNodeLeftAlone
        expr: max without (instance, pod) (hcloud_autoscaler_pool_nodes_left_alone) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} has a node that is not Ready and will not be replaced.
          description: The server is still billed. `hcloud-autoscaler explain node/NAME` says why it is kept. Repair the node, or save its data and delete its server.

      - alert: HetznerFallbackSurcharge
        # Looking back keeps a restart from beginning the day again.
        expr: max without (instance, pod) (max_over_time(hcloud_autoscaler_pool_hourly_surcharge[15m])) > 0
        for: 1d
        labels:
          severity: info
        annotations:
          summary: Pool {{ $labels.pool }} has paid extra for fallbacks for a day.
          description: "`hcloud-autoscaler status` shows the surcharge and what keeps each node. Add a cheaper type or location, or let the pods be evicted."

      - alert: HetznerEndAnnounced
        expr: max without (instance, pod) (hcloud_autoscaler_pool_announced_ends) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Hetzner is going to retire a server type or image of pool {{ $labels.pool }}.
          description: "`hcloud-autoscaler status` shows which one, and the date. Replace it in the config before then, because the pool cannot use it afterwards."

      - alert: HetznerLaunchesFailing
        # The series of a rare reason begins with its first failures, which increase() would miss.
        expr: |
          sum without (instance, pod, outcome, reason) (
            (hcloud_autoscaler_launches_total{outcome="failed"} unless hcloud_autoscaler_launches_total offset 30m)
            or increase(hcloud_autoscaler_launches_total{outcome="failed"}[30m])
          ) >= 5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Servers of pool {{ $labels.pool }} keep failing to start.
          description: Five or more failed in half an hour. `hcloud-autoscaler status` lists the recent failures.

      - alert: HetznerServerNotDeleted
        expr: max without (instance, pod) (hcloud_autoscaler_pool_stuck_deletes) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} has servers that cannot be deleted.
          description: The servers are still billed. `hcloud-autoscaler status` lists them with Hetzner's error.

      - alert: HetznerAPIFailing
        expr: min without (instance, pod) (hcloud_autoscaler_api_up) == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The autoscaler cannot list its servers.
          description: Hetzner rejects the token, or its API is unreachable. `hcloud-autoscaler status` shows the error.

      - alert: HetznerRequestBudgetLow
        # The margin is there because a throttled provider hovers just above the
        # reserve. A standby's figures date from when it last led.
        expr: |
          min without (instance, pod) (
            (hcloud_autoscaler_request_budget_remaining <= hcloud_autoscaler_request_budget_reserve + 50)
            and ignoring (bucket) hcloud_autoscaler_active == 1
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The project's request budget ({{ $labels.bucket }}) is down to its reserve.
          description: Scaling slows down until the budget refills. All API clients of the Hetzner project share it, so look for one that sends too many requests.

      - alert: HetznerConfigReloadFailed
        expr: max without (instance, pod) (hcloud_autoscaler_config_reload_failed) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The autoscaler's configuration on disk is broken.
          description: The provider still uses the last valid configuration, but would lose it in a restart. `hcloud-autoscaler status` shows the error.

      - alert: HetznerAutoscalerInactive
        expr: max without (instance, pod) (hcloud_autoscaler_active) == 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: No cluster-autoscaler is calling the provider.
          description: Nothing scales. The autoscaler's log shows whether it crashes, lacks a permission or has no lease.

      - alert: HetznerAutoscalerAbsent
        expr: absent(hcloud_autoscaler_active)
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: No hcloud-autoscaler is being scraped.
          description: Its pod is not running, or Prometheus does not reach it.
