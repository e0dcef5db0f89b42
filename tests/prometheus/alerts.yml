# For `promtool test rules`.

rule_files: [../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: dropscope_fatal_messages_total{instance="eu", cause="payload-mismatch", message="Emote"}
        values: _x19 4x30
      - series: dropscope_findings_total{instance="eu", rule="host-stall", severity="error"}
        values: _x19 1x30
      - series: dropscope_endings_total{instance="eu", cause="quit"}
        values: 0+5x50
      - series: dropscope_endings_total{instance="eu", cause="timeout"}
        values: 0x19 0+5x30
    alert_rule_test:
      - { eval_time: 15m, alertname: DropscopeMessageDropsPlayers }
      - { eval_time: 15m, alertname: DropscopeManyBadEndings }
      - eval_time: 22m
        alertname: DropscopeMessageDropsPlayers
        exp_alerts:
          - exp_labels: { instance: eu, message: Emote, severity: critical }
            exp_annotations: { summary: Emote is dropping players on eu }
      - eval_time: 22m
        alertname: DropscopeHostStalled
        exp_alerts:
          - exp_labels: { instance: eu, rule: host-stall, severity: critical }
            exp_annotations: { summary: The game server at eu was silent to all its clients }
      - eval_time: 40m
        alertname: DropscopeManyBadEndings
        exp_alerts:
          - exp_labels: { instance: eu, severity: warning }
            exp_annotations: { summary: Over a fifth of the connections on eu end badly }
      - { eval_time: 40m, alertname: DropscopeMessageDropsPlayers }
      - { eval_time: 40m, alertname: DropscopeHostStalled }
