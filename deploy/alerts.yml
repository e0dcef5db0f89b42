# Example rules for Prometheus, over dropscope's /metrics. Tune the numbers to your game. See docs/alerts.md.

groups:
  - name: dropscope
    rules:
      - alert: DropscopeMessageDropsPlayers
        expr: |
          sum by (instance, message) (increase(dropscope_fatal_messages_total[10m])) >= 3
          or sum by (instance, message) (dropscope_fatal_messages_total unless dropscope_fatal_messages_total offset 10m) >= 3
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.message }} is dropping players on {{ $labels.instance }}"

      - alert: DropscopeManyBadEndings
        expr: |
          sum by (instance) (increase(dropscope_endings_total{cause!="quit"}[15m])) >= 10
          and sum by (instance) (increase(dropscope_endings_total{cause!="quit"}[15m]))
            / sum by (instance) (increase(dropscope_endings_total[15m])) > 0.2
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Over a fifth of the connections on {{ $labels.instance }} end badly"

      # A counter appears with its first count, which increase() does not see.
      - alert: DropscopeHostStalled
        expr: |
          increase(dropscope_findings_total{rule="host-stall", severity!="note"}[10m]) > 0
          or (dropscope_findings_total{rule="host-stall", severity!="note"} unless dropscope_findings_total offset 10m)
        labels:
          severity: critical
        annotations:
          summary: "The game server at {{ $labels.instance }} was silent to all its clients"

      - alert: DropscopeMissesPackets
        expr: increase(dropscope_capture_gaps_total[15m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "dropscope on {{ $labels.instance }} misses packets, so its verdicts are less sure"

      - alert: DropscopeDown
        expr: up{job="dropscope"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "dropscope on {{ $labels.instance }} does not answer"
