# Prometheus alert rules for `clrwatch serve`. The thresholds are starting points.
#   promtool test rules examples/deploy/alerts-test.yaml
groups:
  - name: clrwatch
    rules:
      # The tightest limit: in a container the GC gives up at 75% of the cgroup's.
      - alert: DotnetMemoryNearLimit
        expr: clrwatch_memory_ratio > 0.85
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.name }} is at {{ $value | humanizePercentage }} of its memory limit"

      # increase() alone misses a kill that came before the first scrape.
      - alert: DotnetOomKilled
        expr: |
          increase(clrwatch_exits_total{cause="oom-kill"}[15m]) > 0
          or
          (clrwatch_exits_total{cause="oom-kill"} > 0 unless clrwatch_exits_total offset 15m)
        labels:
          severity: critical
        annotations:
          summary: "A .NET process at {{ $labels.instance }} was OOM-killed. clrwatch's log says which"

      # The hour's lowest point ignores spikes. Two rises in a row rule out a cache that filled once.
      - alert: DotnetHeapKeepsGrowing
        expr: |
          min_over_time(clrwatch_heap_live_bytes[1h])
            - min_over_time(clrwatch_heap_live_bytes[1h] offset 1h) > 50e6
          and
          min_over_time(clrwatch_heap_live_bytes[1h] offset 1h)
            - min_over_time(clrwatch_heap_live_bytes[1h] offset 2h) > 50e6
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The live heap of {{ $labels.name }} grows by {{ $value | humanize }}B an hour"

      - alert: DotnetLongGcPauses
        expr: rate(clrwatch_gc_pause_seconds_total[5m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} stands still for GC {{ $value | humanizePercentage }} of the time"

      - alert: DotnetThreadPoolBacklog
        expr: clrwatch_threadpool_queue > 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} work items wait for a thread in {{ $labels.name }}"

      - alert: DotnetRuntimeSilent
        expr: clrwatch_runtime_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} is frozen, or clrwatch cannot reach it"

      # These totals outlast a process that dies right after its dump, as its own series do not.
      # increase() alone misses a capture that came before the first scrape.
      - alert: ClrwatchCaptured
        expr: |
          increase(clrwatch_all_captures_total{outcome="captured"}[15m]) > 0
          or
          (clrwatch_all_captures_total{outcome="captured"} > 0
            unless clrwatch_all_captures_total offset 15m)
        labels:
          severity: info
        annotations:
          summary: "A {{ $labels.kind }} is ready to be fetched from {{ $labels.instance }}"

      - alert: ClrwatchCaptureMissed
        expr: |
          increase(clrwatch_all_captures_total{outcome!="captured"}[15m]) > 0
          or
          (clrwatch_all_captures_total{outcome!="captured"} > 0
            unless clrwatch_all_captures_total offset 15m)
        labels:
          severity: warning
        annotations:
          summary: "A {{ $labels.kind }} was wanted at {{ $labels.instance }}: {{ $labels.outcome }}. clrwatch's log says why"

      - alert: ClrwatchCaptureRoomLow
        expr: clrwatch_capture_bytes_total / clrwatch_capture_limit_bytes > 0.8
        labels:
          severity: warning
        annotations:
          summary: "Captures have used {{ $value | humanizePercentage }} of --max-dump-bytes"

      # Use the name of your scrape job.
      - alert: ClrwatchDown
        expr: up{job="clrwatch"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "clrwatch at {{ $labels.instance }} does not answer"
