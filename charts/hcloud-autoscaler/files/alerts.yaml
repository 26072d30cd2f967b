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
        # Only the reasons that need a person. Stock comes back unaided.
        expr: max without (instance, pod, group) (hcloud_autoscaler_gate_closed{reason=~"quota|full|token|config|user-data"}) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} cannot grow freely ({{ $labels.reason }}).
          description: "`hcloud-autoscaler status` shows the limit or setting to mend."

      - alert: HetznerNodesNotWorking
        # The pool may be healthy all the same, since another of its types or locations works.
        expr: max without (instance, pod) (hcloud_autoscaler_gate_closed{reason=~"not-joining|unused-nodes"}) == 1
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
          description: They have no Node in this cluster, or their pool has left the config. `hcloud-autoscaler status` names them and their cost.

      - alert: HetznerCostCapReached
        expr: max without (instance, pod) (hcloud_autoscaler_pool_cost_capped) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} cannot grow within maxMonthlyCost.
          description: "`hcloud-autoscaler status` shows the cap and what takes it up."

      - alert: HetznerLaunchesFailing
        # A series begins with its first failures, which increase() would miss.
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
          description: They are still billed. `hcloud-autoscaler status` names them and Hetzner's answer.

      - alert: HetznerAPIFailing
        expr: min without (instance, pod) (hcloud_autoscaler_api_up) == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The autoscaler cannot list its servers.
          description: The token is refused, or Hetzner's API is out of reach. `hcloud-autoscaler status` shows the error.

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
          description: Scaling slows down until it refills. Every client of the Hetzner project draws on this budget.

      - alert: HetznerConfigReloadFailed
        expr: max without (instance, pod) (hcloud_autoscaler_config_reload_failed) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The autoscaler's configuration on disk is broken.
          description: The last good one is in use, and a restart would lose it. `hcloud-autoscaler status` shows the error.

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
