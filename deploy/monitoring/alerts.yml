# Prometheus rules for a scrape job named "airwarden". Add this file to `rule_files`.
groups:
  - name: airwarden
    rules:
      - alert: AirwardenDown
        expr: up{job="airwarden"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The daemon at {{ $labels.instance }} does not answer. Check that the PLC has taken over."

      - alert: AirwardenStalled
        expr: airwarden_ticking == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.site }}: the daemon answers, but its ticks have stopped."

      # The daemon's own alarms cover interlocks, limits, sensors, equipment, the policy and the journal.
      - alert: AirwardenCriticalAlarm
        expr: airwarden_alarm{severity="critical"} == 1
        annotations:
          summary: "{{ $labels.site }}: {{ $labels.key }}. `airwarden status` gives the cause."

      - alert: AirwardenLastingWarning
        expr: airwarden_alarm{severity="warning"} == 1
        for: 15m
        annotations:
          summary: "{{ $labels.site }}: {{ $labels.key }}, for 15 minutes. `airwarden status` gives the cause."

      - alert: AirwardenForgottenLockout
        expr: airwarden_locked_out == 1
        for: 7d
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.site }}: {{ $labels.unit }} has been locked out for a week."
