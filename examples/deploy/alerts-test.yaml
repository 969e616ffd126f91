# For `promtool test rules`. Each case lists all that fires, so its other series must stay quiet.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: memory that stays near the limit, not a short peak
    interval: 1m
    input_series:
      - {series: 'clrwatch_memory_ratio{name="Full"}', values: 0.87+0x10}
      - {series: 'clrwatch_memory_ratio{name="Peak"}', values: 0.8+0x7 0.95+0x2}
    alert_rule_test:
      - {alertname: DotnetMemoryNearLimit, eval_time: 4m, exp_alerts: []}
      - alertname: DotnetMemoryNearLimit
        eval_time: 10m
        exp_alerts:
          - exp_labels: {name: Full, severity: critical}
            exp_annotations: {summary: Full is at 87% of its memory limit}

  - name: an OOM kill, also before the first scrape, and no other exit
    interval: 1m
    input_series:
      - {series: 'clrwatch_exits_total{instance="old",cause="oom-kill"}', values: 0+0x19 1+0x30}
      - {series: 'clrwatch_exits_total{instance="new",cause="oom-kill"}', values: _x20 1+0x30}
      - {series: 'clrwatch_exits_total{instance="calm",cause="oom-kill"}', values: 0+0x50}
      - {series: 'clrwatch_exits_total{instance="calm",cause="signal"}', values: 0+1x50}
    alert_rule_test:
      - {alertname: DotnetOomKilled, eval_time: 10m, exp_alerts: []}
      - alertname: DotnetOomKilled
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: old, cause: oom-kill, severity: critical}
            exp_annotations: {summary: "A .NET process at old was OOM-killed. clrwatch's log says which"}
          - exp_labels: {instance: new, cause: oom-kill, severity: critical}
            exp_annotations: {summary: "A .NET process at new was OOM-killed. clrwatch's log says which"}
      - {alertname: DotnetOomKilled, eval_time: 40m, exp_alerts: []}

  - name: a leak, not a warm-up or a spike
    interval: 1m
    input_series:
      - {series: 'clrwatch_heap_live_bytes{name="Leak"}', values: 0+2000000x300}
      - {series: 'clrwatch_heap_live_bytes{name="WarmUp"}', values: 0+20000000x30 600000000+0x269}
      - {series: 'clrwatch_heap_live_bytes{name="Spike"}', values: 0+0x160 900000000+0x40 0+0x98}
    alert_rule_test:
      - {alertname: DotnetHeapKeepsGrowing, eval_time: 150m, exp_alerts: []}
      - {alertname: DotnetHeapKeepsGrowing, eval_time: 200m, exp_alerts: []}
      - alertname: DotnetHeapKeepsGrowing
        eval_time: 4h
        exp_alerts:
          - exp_labels: {name: Leak, severity: warning}
            exp_annotations: {summary: The live heap of Leak grows by 120MB an hour}

  - name: a quarter of the time in GC, not a twentieth
    interval: 1m
    input_series:
      - {series: 'clrwatch_gc_pause_seconds_total{name="Busy"}', values: 0+15x20}
      - {series: 'clrwatch_gc_pause_seconds_total{name="Calm"}', values: 0+3x20}
    alert_rule_test:
      - {alertname: DotnetLongGcPauses, eval_time: 9m, exp_alerts: []}
      - alertname: DotnetLongGcPauses
        eval_time: 20m
        exp_alerts:
          - exp_labels: {name: Busy, severity: warning}
            exp_annotations: {summary: Busy stands still for GC 25% of the time}

  - name: a queue that stays long, not bursts
    interval: 1m
    input_series:
      - {series: 'clrwatch_threadpool_queue{name="Starved"}', values: 400+0x6}
      - {series: 'clrwatch_threadpool_queue{name="Bursts"}', values: 900 900 0 900 900 0 900}
    alert_rule_test:
      - {alertname: DotnetThreadPoolBacklog, eval_time: 4m, exp_alerts: []}
      - alertname: DotnetThreadPoolBacklog
        eval_time: 6m
        exp_alerts:
          - exp_labels: {name: Starved, severity: warning}
            exp_annotations: {summary: 400 work items wait for a thread in Starved}

  - name: a frozen runtime, not the pause of a dump
    interval: 1m
    input_series:
      - {series: 'clrwatch_runtime_up{name="Frozen"}', values: 1 0+0x6}
      - {series: 'clrwatch_runtime_up{name="Dumped"}', values: 1+0x5 0 0}
    alert_rule_test:
      - {alertname: DotnetRuntimeSilent, eval_time: 5m, exp_alerts: []}
      - alertname: DotnetRuntimeSilent
        eval_time: 7m
        exp_alerts:
          - exp_labels: {name: Frozen, severity: warning}
            exp_annotations: {summary: "Frozen is frozen, or clrwatch cannot reach it"}

  - name: captures and misses, also before the first scrape, for a quarter of an hour
    interval: 1m
    input_series:
      - series: clrwatch_all_captures_total{instance="old",kind="dump",outcome="captured"}
        values: 0+0x19 1+0x30
      - series: clrwatch_all_captures_total{instance="old",kind="dump",outcome="failed"}
        values: 0+0x50
      - series: clrwatch_all_captures_total{instance="new",kind="trace",outcome="captured"}
        values: _x20 1+0x30
      - series: clrwatch_all_captures_total{instance="old",kind="dump",outcome="skipped"}
        values: 0+0x19 1+0x30
      - series: clrwatch_all_captures_total{instance="new",kind="trace",outcome="failed"}
        values: _x20 1+0x30
    alert_rule_test:
      - {alertname: ClrwatchCaptured, eval_time: 10m, exp_alerts: []}
      - {alertname: ClrwatchCaptureMissed, eval_time: 10m, exp_alerts: []}
      - alertname: ClrwatchCaptured
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: old, kind: dump, outcome: captured, severity: info}
            exp_annotations: {summary: A dump is ready to be fetched from old}
          - exp_labels: {instance: new, kind: trace, outcome: captured, severity: info}
            exp_annotations: {summary: A trace is ready to be fetched from new}
      - alertname: ClrwatchCaptureMissed
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: old, kind: dump, outcome: skipped, severity: warning}
            exp_annotations: {summary: "A dump was wanted at old: skipped. clrwatch's log says why"}
          - exp_labels: {instance: new, kind: trace, outcome: failed, severity: warning}
            exp_annotations: {summary: "A trace was wanted at new: failed. clrwatch's log says why"}
      - {alertname: ClrwatchCaptured, eval_time: 40m, exp_alerts: []}
      - {alertname: ClrwatchCaptureMissed, eval_time: 40m, exp_alerts: []}

  - name: most of the cap used, not half
    interval: 1m
    input_series:
      - {series: clrwatch_capture_bytes_total, values: 0 500 900}
      - {series: clrwatch_capture_limit_bytes, values: 1000+0x2}
    alert_rule_test:
      - {alertname: ClrwatchCaptureRoomLow, eval_time: 1m, exp_alerts: []}
      - alertname: ClrwatchCaptureRoomLow
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Captures have used 90% of --max-dump-bytes}

  - name: clrwatch down, not restarted, and no other job
    interval: 1m
    input_series:
      - {series: 'up{job="clrwatch",instance="down:9753"}', values: 0+0x6}
      - {series: 'up{job="clrwatch",instance="restarted:9753"}', values: 1+0x5 0}
      - {series: 'up{job="node",instance="other:9100"}', values: 0+0x6}
    alert_rule_test:
      - {alertname: ClrwatchDown, eval_time: 4m, exp_alerts: []}
      - alertname: ClrwatchDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: clrwatch, instance: "down:9753", severity: warning}
            exp_annotations: {summary: "clrwatch at down:9753 does not answer"}
