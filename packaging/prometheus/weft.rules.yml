# Alerts for Weft. List this file under rule_files. They take each fabric's managers to be one scrape job.
groups:
  - name: weft
    rules:
      - alert: WeftManagerDown
        expr: up == 0 and on (job, instance) last_over_time(weft_build_info[1d])
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The subnet manager at {{ $labels.instance }} does not answer."
          description: "Look at its log. The fabric keeps its routes, but only a master repairs them."

      - alert: WeftNoMaster
        expr: >
          group by (job) (last_over_time(weft_build_info[1d])) unless on (job) (weft_subnet_up == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No manager of {{ $labels.job }} has the subnet up."
          description: "New connections fail, and faults are not repaired. Run `weft status` on each manager."

      - alert: WeftSeveralMasters
        expr: sum by (job) (weft_manager_state{state="master"}) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has {{ $value }} masters."
          description: "The fabric is in pieces, or the managers do not trust each other. Compare sm_key."

      - alert: WeftStandbyLost
        expr: weft_peer_in_step == 0 and on (job, instance) weft_manager_state{state="master"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The master at {{ $labels.instance }} has lost its standby at {{ $labels.peer }}."
          description: "Orders are stored on the master alone, and a takeover could forget them. Run `weft status`."

      - alert: WeftRoutesCanDeadlock
        expr: max by (job, id, code, node) (weft_finding{severity=~"critical|warning", code=~"W7512"})
        labels: {severity: critical}
        annotations:
          summary: "The routes of {{ $labels.job }} have a credit loop."
          description: "Only allow_credit_loops permits that. Remove it, or route with auto."

      - alert: WeftRoutingFellBack
        expr: weft_routing_fallback == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is not routed by the engine that was asked for."
          description: "The routes are safe. `weft status` says why the engine declined."

      - alert: WeftSweepsOff
        expr: max by (job, id, code, node) (weft_finding{severity=~"critical|warning", code=~"W7511"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A manager of {{ $labels.job }} does not look for changes."
          description: "Faults are not repaired until `weft sweeping on`."

      - alert: WeftSwitchLost
        expr: max by (job, id, code, node) (weft_finding{severity=~"critical|warning", code=~"W7501|W7502"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} is lost."
          description: "`weft status` names its hosts. If it was removed for good, `weft accept {{ $labels.id }}` ends this."

      - alert: WeftCableDown
        expr: max by (job, id, code, node) (weft_finding{severity=~"critical|warning", code=~"W7503|W7504|W7505|W7507"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A cable of {{ $labels.node }} is down, disabled or inactive."
          description: "`weft status` names it. If it was removed for good, `weft accept {{ $labels.id }}` ends this."

      - alert: WeftCableFailing
        expr: max by (job, id, code, node) (weft_finding{severity=~"critical|warning", code=~"W7508|W7509"})
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A cable of {{ $labels.node }} fails or flaps."
          description: "See `weft status` and `weft errors`. Between switches, drain it, then replace it."

      - alert: WeftCableSlow
        expr: max by (job, id, code, node) (weft_finding{severity=~"critical|warning", code=~"W7510|W7523"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A cable of {{ $labels.node }} runs below its rate."
          description: "Reseat or replace it. If it is meant to be so, `weft accept {{ $labels.id }}` ends this."

      - alert: WeftCablingDiffers
        expr: max by (job, id, code, node) (weft_finding{severity=~"critical|warning", code=~"W752[0124]|W753."})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The cabling at {{ $labels.node }} differs from others like it, or from the plan."
          description: "`weft status` says how."

      - alert: WeftFaultyDevices
        expr: max by (job, id, code, node) (weft_finding{severity=~"critical|warning", code=~"W7506"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} fails requests, or is set aside."
          description: "`weft events --severity warning` says how."

      - alert: WeftPacketsLost
        expr: rate(weft_smp_timeouts_total[10m]) > clamp_min(0.05 * rate(weft_smps_total[10m]), 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than 5% of the management packets of {{ $labels.instance }} get no answer."
          description: "Look for a bad cable near the manager, or a switch that hangs."

      - alert: WeftQueriesDropped
        expr: rate(weft_sa_requests_total{fate="overflowed"}[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The SA at {{ $labels.instance }} drops requests."
          description: "More arrive than it can queue. Look for a host that floods it."

      - alert: WeftCountersStale
        expr: >
          weft_perfmgr_enabled == 1 and weft_subnet_up == 1 and weft_perfmgr_interval_seconds < 1200
          and changes(weft_perfmgr_sweeps_total[1h]) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not finished a sweep of the counters for an hour."
          description: "The ports' metrics are old. See `weft events`."

      - alert: WeftInTrouble
        expr: max by (job, id, code, node) (weft_finding{severity=~"critical|warning", code!~"W75.."})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A manager of {{ $labels.job }} cannot keep its word: {{ $labels.code }}."
          description: "It cannot store its state, has lost its port, or the like. `weft status` gives the remedy."
