# shellcheck shell=bash
# What serve takes for many processes, how troubled ones affect the rest, and whether it leaks.

: "${root:?source common.sh first}"
declare -A option
declare scratch watcher_pid crowd_name
declare -a crowd

# start_serve OPTION...: sets $metrics_url.
start_serve() {
    : >"$scratch/watcher.log"
    TMPDIR=$scratch "$root/dist/clrwatch" serve --listen 0 -n "$crowd_name" "$@" \
        >>"$scratch/watcher.log" 2>&1 &
    watcher_pid=$!
    await_lines "$watcher_pid" "$scratch/watcher.log" 'serving '
    metrics_url=$(grep -o 'http://.*' "$scratch/watcher.log")
}

await_heaps() {
    local deadline=$((SECONDS + 120))
    until (($(curl -s "$metrics_url" | grep -c '^clrwatch_heap_bytes') == $1)); do
        ((SECONDS < deadline)) || die "serve never had $1 heaps." "$(tail "$scratch/watcher.log")"
        sleep 0.2
    done
}

watcher_mib() {
    awk -v key="$1:" '$1 == key { printf "%.1f\n", $2 / 1024 }' "/proc/$watcher_pid/status"
}

# scrape_times COUNT: prints the median and the longest, in ms.
scrape_times() {
    local count
    for ((count = 0; count < $1; count++)); do
        curl -s -o /dev/null -w '%{time_total}\n' "$metrics_url"
        sleep 0.1
    done | sort -n | awk '{ ms[NR] = $1 * 1000 } END { printf "%.1f %.1f\n", ms[int(NR / 2)], ms[NR] }'
}

serve_cost_case() {
    local cpu_ns began cpu early times
    grow_crowd $(($1 - ${#crowd[@]}))
    start_serve
    await_heaps "$1"
    # In its first minute with counters, each runtime compiles their code again.
    read -ra early < <(scrape_times $(($1 > 10 ? 500 : 50)))
    cpu_ns=$(watcher_cpu_ns) began=$EPOCHREALTIME
    curl -s -o /dev/null "$metrics_url"
    sleep "${option[seconds]}"
    cpu=$(share_of_core $(($(watcher_cpu_ns) - cpu_ns)) "$began")
    read -ra times < <(scrape_times 50)
    printf '%8d %12s %10s %12s %12s %18s\n' "$1" "$cpu" "$(watcher_mib VmHWM)" "${times[@]}" "${early[1]}"
    stop_watcher
}

# The healthy one's samples are timed by a recording of it.
serve_trouble_case() {
    local healthy times
    quietly cmake --build "$root/build-release" --target mock_runtime
    ln -s "$root/build-release/mock_runtime" "$scratch/crowd/$crowd_name"
    grow_crowd 2
    healthy=${crowd[0]}
    start_serve --record "$scratch/recordings" --dump-dir "$scratch/dumps" --dump-when 'rss > 150MB'
    await_heaps 2
    kill -STOP "${crowd[1]}"
    TMPDIR=$scratch "$scratch/crowd/$crowd_name" >/dev/null &
    crowd+=("$!")
    grow_crowd 1 native-leak
    read -ra times < <(scrape_times 150)
    await_lines "$watcher_pid" "$scratch/watcher.log" ': captured '
    stop_watcher
    end_crowd
    "$root/dist/clrwatch" export "$scratch/recordings/$crowd_name-$healthy"-* --format jsonl |
        awk -F '[T:Z]' -v scrape="${times[1]}" '/"name":"rss"/ {
            now = $3 * 3600 + $4 * 60 + $5
            if (samples++ > 1 && now - last > longest) longest = now - last
            last = now
        } END {
            printf "Beside one frozen, one dumping and one sending garbage: a healthy one'\''s"
            printf " samples were at most %.3f s apart; the longest scrape took %s ms\n", longest, scrape
        }'
}

serve_churn_case() {
    local gone descriptors
    start_serve
    printf '%8s %10s %12s\n' gone 'RSS MiB' descriptors
    for ((gone = 20; gone <= 500; gone += 20)); do
        grow_crowd 20
        await_heaps 20
        end_crowd
        await_lines "$watcher_pid" "$scratch/watcher.log" ' exited' "$gone"
        ((gone == 20 || gone % 100 == 0)) || continue
        sleep 0.5
        descriptors=("/proc/$watcher_pid"/fd/*)
        printf '%8d %10s %12d\n' "$gone" "$(watcher_mib VmRSS)" "${#descriptors[@]}"
    done
    stop_watcher
}

bench_serve() {
    need_packages curl
    prepare_crowd
    echo "serve at 1 s with no rules, over ${option[seconds]} s with one scrape; then 50 scrapes"
    printf '%8s %12s %10s %12s %12s %18s\n' targets '% of a core' 'peak MiB' 'median ms' 'longest ms' \
        'longest at first'
    serve_cost_case 10
    serve_cost_case 100
    end_crowd
    serve_trouble_case
    serve_churn_case
}
