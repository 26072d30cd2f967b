# Run by TestAlerts, or with: promtool test rules charts/testdata/alerts_test.yaml
# Each case holds series that must fire beside similar ones that must not.
rule_files:
  - ../hcloud-autoscaler/files/alerts.yaml

tests:
  - name: an unhealthy pool fires through a change of leader, and ends on recovery
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_pool_phase{job="a", pod="old", pool="web", phase="Unhealthy"}', values: 0 0 1 1 1 stale}
      - {series: 'hcloud_autoscaler_pool_phase{job="a", pod="new", pool="web", phase="Unhealthy"}', values: _ _ _ _ _ 1 1 0}
      - {series: 'hcloud_autoscaler_pool_phase{job="a", pod="old", pool="db", phase="Scaling"}', values: 1x10}
      - {series: 'hcloud_autoscaler_pool_phase{job="a", pod="old", pool="db", phase="Unhealthy"}', values: 0x10}
    alert_rule_test:
      - {alertname: HetznerPoolUnhealthy, eval_time: 2m}
      - alertname: HetznerPoolUnhealthy
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: a, pool: web, severity: warning}
            exp_annotations:
              summary: Pool web has waited too long for a node.
              description: Servers that never join are still billed. `hcloud-autoscaler status` names them and the likely cause.
      - {alertname: HetznerPoolUnhealthy, eval_time: 7m}

  - name: a quota fires once for its pool, and routine gates do not
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_gate_closed{pool="web", group="web", reason="quota"}', values: 1x4 stale}
      - {series: 'hcloud_autoscaler_gate_closed{pool="web", group="web/cx33/hel1", reason="quota"}', values: 1x4 stale}
      - {series: 'hcloud_autoscaler_gate_closed{pool="db", group="db", reason="out-of-stock"}', values: 1x10}
      - {series: 'hcloud_autoscaler_gate_closed{pool="db", group="db/cx33/hel1", reason="fallback"}', values: 1x10}
      - {series: 'hcloud_autoscaler_gate_closed{pool="new", group="new", reason="unlisted"}', values: 1x10}
    alert_rule_test:
      - {alertname: HetznerPoolBlocked, eval_time: 1m}
      - alertname: HetznerPoolBlocked
        eval_time: 3m
        exp_alerts:
          - exp_labels: {pool: web, reason: quota, severity: warning}
            exp_annotations:
              summary: Pool web is blocked from buying some or all of its servers (quota).
              description: "`hcloud-autoscaler status` shows the limit or setting to fix."
      - {alertname: HetznerPoolBlocked, eval_time: 6m}

  - name: an offering whose nodes do not work fires, and a sold-out one does not
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_gate_closed{pool="web", group="web", reason="unused-nodes"}', values: 1x10}
      - {series: 'hcloud_autoscaler_gate_closed{pool="ci", group="ci", reason="nodes-dying"}', values: 1x10}
      - {series: 'hcloud_autoscaler_gate_closed{pool="db", group="db", reason="out-of-stock"}', values: 1x10}
    alert_rule_test:
      - {alertname: HetznerNodesNotWorking, eval_time: 4m}
      - alertname: HetznerNodesNotWorking
        eval_time: 6m
        exp_alerts:
          - exp_labels: {pool: web, group: web, reason: unused-nodes, severity: warning}
            exp_annotations:
              summary: New servers of group web do not become working nodes (unused-nodes).
              description: "`hcloud-autoscaler status` names the likely cause."
          - exp_labels: {pool: ci, group: ci, reason: nodes-dying, severity: warning}
            exp_annotations:
              summary: New servers of group ci do not become working nodes (nodes-dying).
              description: "`hcloud-autoscaler status` names the likely cause."

  - name: unclaimed servers and a removed pool fire, and a server that is claimed soon does not
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_unclaimed_servers{pool="web"}', values: 2x40}
      - {series: 'hcloud_autoscaler_unclaimed_servers{pool="db"}', values: 1x5 stale}
      - {series: 'hcloud_autoscaler_pool_phase{pool="old", phase="Removed"}', values: 1x40}
      - {series: 'hcloud_autoscaler_pool_phase{pool="db", phase="Removed"}', values: 0x40}
    alert_rule_test:
      - {alertname: HetznerServersNotManaged, eval_time: 20m}
      - alertname: HetznerServersNotManaged
        eval_time: 35m
        exp_alerts:
          - exp_labels: {pool: web, severity: warning}
            exp_annotations:
              summary: Pool web has servers that are billed and that nothing will delete.
              description: The servers have no Node in this cluster, or their pool was removed from the config. `hcloud-autoscaler status` names them and their cost.
          - exp_labels: {pool: old, severity: warning}
            exp_annotations:
              summary: Pool old has servers that are billed and that nothing will delete.
              description: The servers have no Node in this cluster, or their pool was removed from the config. `hcloud-autoscaler status` names them and their cost.

  - name: failures add up across reasons, a new series too, and refusals do not count
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_launches_total{pool="web", outcome="failed", reason="start-failed"}', values: 0x30 3x60}
      - {series: 'hcloud_autoscaler_launches_total{pool="web", outcome="failed", reason="timeout"}', values: _x30 3x60}
      - {series: 'hcloud_autoscaler_launches_total{pool="db", outcome="failed", reason="timeout"}', values: 0x30 1x60}
      - {series: 'hcloud_autoscaler_launches_total{pool="db", outcome="refused", reason="out-of-stock"}', values: 0+1x90}
      - {series: 'hcloud_autoscaler_launches_total{pool="db", outcome="started", reason="none"}', values: 0+1x90}
    alert_rule_test:
      - {alertname: HetznerLaunchesFailing, eval_time: 30m}
      - alertname: HetznerLaunchesFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {pool: web, severity: warning}
            exp_annotations:
              summary: Servers of pool web keep failing to start.
              description: Five or more failed in half an hour. `hcloud-autoscaler status` lists the recent failures.
      - {alertname: HetznerLaunchesFailing, eval_time: 70m}

  - name: a delete that goes through in time is quiet
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_pool_stuck_deletes{pool="web"}', values: 2x20}
      - {series: 'hcloud_autoscaler_pool_stuck_deletes{pool="db"}', values: 1x10 0x10}
    alert_rule_test:
      - {alertname: HetznerServerNotDeleted, eval_time: 10m}
      - alertname: HetznerServerNotDeleted
        eval_time: 16m
        exp_alerts:
          - exp_labels: {pool: web, severity: warning}
            exp_annotations:
              summary: Pool web has servers that cannot be deleted.
              description: The servers are still billed. `hcloud-autoscaler status` lists them with Hetzner's error.

  - name: a standby does not hide the leader's failing listings
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_api_up{job="a", pod="leader"}', values: 0x20}
      - {series: 'hcloud_autoscaler_api_up{job="a", pod="standby"}', values: 1x20}
      - {series: 'hcloud_autoscaler_api_up{job="b", pod="leader"}', values: 0x5 1x15}
    alert_rule_test:
      - {alertname: HetznerAPIFailing, eval_time: 5m}
      - alertname: HetznerAPIFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: a, severity: critical}
            exp_annotations:
              summary: The autoscaler cannot list its servers.
              description: Hetzner rejects the token, or its API is unreachable. `hcloud-autoscaler status` shows the error.

  - name: only the leader's budget counts, bucket by bucket
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_active{pod="leader"}', values: 1x20}
      - {series: 'hcloud_autoscaler_request_budget_remaining{pod="leader", bucket="read"}', values: 3000x20}
      - {series: 'hcloud_autoscaler_request_budget_reserve{pod="leader", bucket="read"}', values: 720x20}
      - {series: 'hcloud_autoscaler_request_budget_remaining{pod="leader", bucket="write"}', values: 722x20}
      - {series: 'hcloud_autoscaler_request_budget_reserve{pod="leader", bucket="write"}', values: 720x20}
      - {series: 'hcloud_autoscaler_active{pod="standby"}', values: 0x20}
      - {series: 'hcloud_autoscaler_request_budget_remaining{pod="standby", bucket="read"}', values: 5x20}
      - {series: 'hcloud_autoscaler_request_budget_reserve{pod="standby", bucket="read"}', values: 720x20}
    alert_rule_test:
      - {alertname: HetznerRequestBudgetLow, eval_time: 10m}
      - alertname: HetznerRequestBudgetLow
        eval_time: 16m
        exp_alerts:
          - exp_labels: {bucket: write, severity: warning}
            exp_annotations:
              summary: The project's request budget (write) is down to its reserve.
              description: Scaling slows down until the budget refills. All API clients of the Hetzner project share it, so look for one that sends too many requests.

  - name: a failed reload fires until it is fixed
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_config_reload_failed{job="a", pod="one"}', values: 1x7 0x5}
      - {series: 'hcloud_autoscaler_config_reload_failed{job="a", pod="two"}', values: 0x12}
    alert_rule_test:
      - {alertname: HetznerConfigReloadFailed, eval_time: 4m}
      - alertname: HetznerConfigReloadFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: The autoscaler's configuration on disk is broken.
              description: The provider still uses the last valid configuration, but would lose it in a restart. `hcloud-autoscaler status` shows the error.
      - {alertname: HetznerConfigReloadFailed, eval_time: 9m}

  - name: a standby is fine beside a leader, and a silent provider is missed
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_active{job="a", pod="one"}', values: 0x20 stale}
      - {series: 'hcloud_autoscaler_active{job="b", pod="leader"}', values: 1x20 stale}
      - {series: 'hcloud_autoscaler_active{job="b", pod="standby"}', values: 0x20 stale}
    alert_rule_test:
      - {alertname: HetznerAutoscalerInactive, eval_time: 10m}
      - alertname: HetznerAutoscalerInactive
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: a, severity: critical}
            exp_annotations:
              summary: No cluster-autoscaler is calling the provider.
              description: Nothing scales. The autoscaler's log shows whether it crashes, lacks a permission or has no lease.
      - {alertname: HetznerAutoscalerAbsent, eval_time: 30m}
      - alertname: HetznerAutoscalerAbsent
        eval_time: 37m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No hcloud-autoscaler is being scraped.
              description: Its pod is not running, or Prometheus does not reach it.

  - name: a cap fires only for the pool that has reached it
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_pool_cost_capped{pool="web"}', values: 1x5}
      - {series: 'hcloud_autoscaler_pool_cost_capped{pool="db"}', values: 0x5}
    alert_rule_test:
      - alertname: HetznerCostCapReached
        eval_time: 3m
        exp_alerts:
          - exp_labels: {pool: web, severity: warning}
            exp_annotations:
              summary: Pool web cannot grow within maxMonthlyCost.
              description: "`hcloud-autoscaler status` shows the cap and the servers that count towards it."

  - name: waiting pods fire one alert for each reason, through the retries of a stock-out, and a short wait does not
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_pool_stuck_pods{pool="web", reason="maximum"}', values: 10x20 stale}
      - {series: 'hcloud_autoscaler_pool_stuck_pods{pool="db", reason="cost-cap"}', values: 1x20 stale}
      - {series: 'hcloud_autoscaler_pool_stuck_pods{pool="ci", reason="cluster-limit"}', values: 1x20 stale}
      - {series: 'hcloud_autoscaler_pool_stuck_pods{pool="arm", reason="out-of-stock"}', values: 3 3 stale _x2 3 3 stale _x7 3 3 stale _x17 3 3 stale _x27 3 3 stale}
      - {series: 'hcloud_autoscaler_pool_stuck_pods{pool="big", reason="quota"}', values: 1x20 stale}
      - {series: 'hcloud_autoscaler_pool_stuck_pods{pool="brief", reason="maximum"}', values: 5x7 stale}
      - {series: 'hcloud_autoscaler_pool_stuck_pods{pool="brief", reason="out-of-stock"}', values: 5x7 stale}
      - {series: 'hcloud_autoscaler_pool_stuck_pods{pool="brief", reason="api-error"}', values: 5x7 stale}
    alert_rule_test:
      - {alertname: HetznerPodsWaitAtLimit, eval_time: 14m}
      - {alertname: HetznerPodsWaitForStock, eval_time: 9m}
      - {alertname: HetznerPodsWaitOnFault, eval_time: 9m}
      - alertname: HetznerPodsWaitAtLimit
        eval_time: 16m
        exp_alerts:
          - exp_labels: {pool: web, reason: maximum, severity: warning}
            exp_annotations:
              summary: Pods wait because pool web is at a limit (maximum).
              description: Raise the pool's maxSize (maximum), maxMonthlyCost (cost-cap), or the autoscaler's --max-nodes-total, --cores-total or --memory-total (cluster-limit).
          - exp_labels: {pool: db, reason: cost-cap, severity: warning}
            exp_annotations:
              summary: Pods wait because pool db is at a limit (cost-cap).
              description: Raise the pool's maxSize (maximum), maxMonthlyCost (cost-cap), or the autoscaler's --max-nodes-total, --cores-total or --memory-total (cluster-limit).
          - exp_labels: {pool: ci, reason: cluster-limit, severity: warning}
            exp_annotations:
              summary: Pods wait because pool ci is at a limit (cluster-limit).
              description: Raise the pool's maxSize (maximum), maxMonthlyCost (cost-cap), or the autoscaler's --max-nodes-total, --cores-total or --memory-total (cluster-limit).
      - alertname: HetznerPodsWaitForStock
        eval_time: 16m
        exp_alerts:
          - exp_labels: {pool: arm, reason: out-of-stock, severity: warning}
            exp_annotations:
              summary: Pods wait because the servers of pool arm are sold out.
              description: Add server types or locations to the pool, which needs no restart. A type can be sold out for days.
      - alertname: HetznerPodsWaitOnFault
        eval_time: 16m
        exp_alerts:
          - exp_labels: {pool: big, reason: quota, severity: warning}
            exp_annotations:
              summary: Pods wait because pool big cannot buy a server (quota).
              description: Fix the quota, setting or failure that `hcloud-autoscaler status` shows for the pool.
      - {alertname: HetznerPodsWaitAtLimit, eval_time: 27m}
      - {alertname: HetznerPodsWaitForStock, eval_time: 105m}
      - alertname: HetznerPodsWaitForStock
        eval_time: 63m
        exp_alerts:
          - exp_labels: {pool: arm, reason: out-of-stock, severity: warning}
            exp_annotations:
              summary: Pods wait because the servers of pool arm are sold out.
              description: Add server types or locations to the pool, which needs no restart. A type can be sold out for days.
      - {alertname: HetznerPodsWaitOnFault, eval_time: 58m}

  - name: a blocked replacement fires, but not a pause, a fallback, a dead node or the hour after one failure
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_pool_replacements{pool="web", reason="outdated", progress="blocked"}', values: 1x100 stale}
      - {series: 'hcloud_autoscaler_pool_replacements{pool="db", reason="outdated", progress="held"}', values: 1x110}
      - {series: 'hcloud_autoscaler_pool_replacements{pool="db", reason="fallback", progress="blocked"}', values: 1x110}
      - {series: 'hcloud_autoscaler_pool_replacements{pool="db", reason="dead", progress="blocked"}', values: 1x110}
      - {series: 'hcloud_autoscaler_pool_replacements{pool="ci", reason="aged", progress="blocked"}', values: 1x60 stale}
    alert_rule_test:
      - {alertname: HetznerReplacementBlocked, eval_time: 59m}
      - alertname: HetznerReplacementBlocked
        eval_time: 95m
        exp_alerts:
          - exp_labels: {pool: web, reason: outdated, severity: warning}
            exp_annotations:
              summary: A node of pool web is due for replacement (outdated) and is blocked.
              description: "`hcloud-autoscaler status` names the pod, disruption budget or setting in the way. Change that, or drain the node yourself."
      - {alertname: HetznerReplacementBlocked, eval_time: 105m}

  - name: a replacement that keeps failing fires until the node has gone
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_pool_replacements{pool="web", reason="aged", progress="failing"}', values: 1x10 stale}
      - {series: 'hcloud_autoscaler_pool_replacements{pool="db", reason="aged", progress="under-way"}', values: 1x20}
      - {series: 'hcloud_autoscaler_pool_replacements{pool="db", reason="aged", progress="blocked"}', values: 1x20}
    alert_rule_test:
      - {alertname: HetznerReplacementFailing, eval_time: 4m}
      - alertname: HetznerReplacementFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {pool: web, reason: aged, severity: warning}
            exp_annotations:
              summary: The replacement of a node of pool web (aged) keeps failing.
              description: Each attempt may buy a server. Fix the cause given in the Node's HetznerReplacementFailed Event, then run `hcloud-autoscaler replace NODE`.
      - {alertname: HetznerReplacementFailing, eval_time: 12m}

  - name: a roll that replaces nothing fires, but not a slow one, one that waits for its window, or a fallback
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_pool_replacements{pool="web", reason="outdated", progress="waiting"}', values: 3x240}
      - {series: 'hcloud_autoscaler_removals_total{pool="web", reason="outdated"}', values: 0x240}
      - {series: 'hcloud_autoscaler_removals_total{pool="web", reason="scale-down"}', values: 0+1x240}
      - {series: 'hcloud_autoscaler_pool_replacements{pool="slow", reason="outdated", progress="waiting"}', values: 9x240}
      - {series: 'hcloud_autoscaler_removals_total{pool="slow", reason="outdated"}', values: 0x100 1x140}
      - {series: 'hcloud_autoscaler_pool_replacements{pool="db", reason="outdated", progress="held"}', values: 3x240}
      - {series: 'hcloud_autoscaler_pool_replacements{pool="db", reason="fallback", progress="waiting"}', values: 3x240}
    alert_rule_test:
      - {alertname: HetznerReplacementStalled, eval_time: 179m}
      - alertname: HetznerReplacementStalled
        eval_time: 185m
        exp_alerts:
          - exp_labels: {pool: web, reason: outdated, severity: warning}
            exp_annotations:
              summary: Pool web has nodes to replace (outdated), and has replaced none for 3 hours.
              description: "`hcloud-autoscaler status` says what they wait for. If new servers do not join, undo the last change to the pool. If they are sold out, add a type or location."

  - name: a dead node that stays fires, and one that comes back does not
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_pool_nodes_left_alone{pool="web"}', values: 1x40 0x5}
      - {series: 'hcloud_autoscaler_pool_nodes_left_alone{pool="db"}', values: 1x20 0x25}
    alert_rule_test:
      - {alertname: HetznerDeadNodeLeftAlone, eval_time: 19m}
      - alertname: HetznerDeadNodeLeftAlone
        eval_time: 31m
        exp_alerts:
          - exp_labels: {pool: web, severity: warning}
            exp_annotations:
              summary: Pool web has a node that is not Ready and will not be replaced.
              description: The server is still billed. `hcloud-autoscaler explain node/NAME` says why it is kept. Repair the node, or save its data and delete its server.
      - {alertname: HetznerDeadNodeLeftAlone, eval_time: 42m}

  - name: a surcharge fires after a day, through a restart, and one that was gone for an hour does not
    interval: 5m
    input_series:
      - {series: 'hcloud_autoscaler_pool_hourly_surcharge{pool="web", pod="old"}', values: 0.01x100 stale}
      - {series: 'hcloud_autoscaler_pool_hourly_surcharge{pool="web", pod="new"}', values: _x102 0.01x200 0x20}
      - {series: 'hcloud_autoscaler_pool_hourly_surcharge{pool="db"}', values: 0.01x100 0x12 0.01x210}
    alert_rule_test:
      - {alertname: HetznerFallbackSurcharge, eval_time: 23h}
      - alertname: HetznerFallbackSurcharge
        eval_time: 24h30m
        exp_alerts:
          - exp_labels: {pool: web, severity: info}
            exp_annotations:
              summary: Pool web has paid extra for fallbacks for a day.
              description: "`hcloud-autoscaler status` shows the surcharge and what keeps each node. Add a cheaper type or location, or let the pods be evicted."
      - {alertname: HetznerFallbackSurcharge, eval_time: 26h}

  - name: an announced end fires until the config has moved on
    interval: 1m
    input_series:
      - {series: 'hcloud_autoscaler_pool_announced_ends{pool="web"}', values: 2x20 0x5}
      - {series: 'hcloud_autoscaler_pool_announced_ends{pool="db"}', values: 0x25}
    alert_rule_test:
      - {alertname: HetznerEndAnnounced, eval_time: 10m}
      - alertname: HetznerEndAnnounced
        eval_time: 16m
        exp_alerts:
          - exp_labels: {pool: web, severity: warning}
            exp_annotations:
              summary: Hetzner is going to retire a server type or image of pool web.
              description: "`hcloud-autoscaler status` shows which one, and the date. Replace it in the config before then, because the pool cannot use it afterwards."
      - {alertname: HetznerEndAnnounced, eval_time: 22m}
