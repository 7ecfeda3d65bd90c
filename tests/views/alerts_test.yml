rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="airwarden", instance="pc:9750"}', values: "1 1 1 1 1 0x20" }
      - { series: 'airwarden_ticking{site="room"}', values: "1 1 0 0 0" }
      - { series: 'airwarden_alarm{site="room", key="interlock:fire", severity="critical"}', values: "_ 1 1" }
      - { series: 'airwarden_alarm{site="room", key="policy", severity="warning"}', values: "1x20" }
    alert_rule_test:
      - { eval_time: 6m, alertname: AirwardenDown }
      - eval_time: 8m
        alertname: AirwardenDown
        exp_alerts:
          - exp_labels: { severity: critical, job: airwarden, instance: "pc:9750" }
            exp_annotations:
              summary: "The daemon at pc:9750 does not answer. Check that the PLC has taken over."
      - eval_time: 4m
        alertname: AirwardenStalled
        exp_alerts:
          - exp_labels: { severity: critical, site: room }
            exp_annotations: { summary: "room: the daemon answers, but its ticks have stopped." }
      - eval_time: 1m
        alertname: AirwardenCriticalAlarm
        exp_alerts:
          - exp_labels: { severity: critical, site: room, key: "interlock:fire" }
            exp_annotations: { summary: "room: interlock:fire. `airwarden status` gives the cause." }
      - { eval_time: 10m, alertname: AirwardenLastingWarning }
      - eval_time: 16m
        alertname: AirwardenLastingWarning
        exp_alerts:
          - exp_labels: { severity: warning, site: room, key: policy }
            exp_annotations: { summary: "room: policy, for 15 minutes. `airwarden status` gives the cause." }
