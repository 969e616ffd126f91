#include "proc/perf/rings.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#define USER_REGISTERS 0x1f9 /* rax, rdx, rsi, rdi, rbp, rsp and rip, in that order */
#else
#define USER_REGISTERS 0
#endif

enum {
    /* Any user may lock the least for each CPU. */
    LEAST_RING_BYTES = 512 << 10,
    MOST_RING_BYTES = 4 << 20,
    ALL_RINGS_BYTES = 16 << 20,
    TIME_OFFSET = 16, /* in a sample */
};

typedef struct {
    int cpu;
    struct perf_event_mmap_page *control;
    uint64_t tail, due, head; /* all up to `due` is passed on in this round */
    bool was_full; /* and one sample has been counted as lost, ahead of the kernel's word */
} ring;

struct perf_rings {
    ring *items;
    struct pollfd *fds;
    size_t count, page_bytes, data_bytes;
    uint64_t lost, largest_record;
    uint64_t record[(UINT16_MAX + 1) / 8];
};

int perf_open(struct perf_event_attr *event, pid_t thread, int cpu) {
    event->size = sizeof *event;
    return (int)syscall(SYS_perf_event_open, event, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr perf_sampled_event(uint64_t which, uint64_t period, uint32_t stack_bytes) {
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = which,
        .sample_period = period,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
                       (USER_REGISTERS ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0),
        .sample_regs_user = USER_REGISTERS,
        .sample_stack_user = USER_REGISTERS ? stack_bytes : 0,
        .exclude_callchain_kernel = 1,
        .exclude_callchain_user = !stack_bytes,
        .exclude_hv = 1};
}

static bool has_seccomp_filter(void) {
    char status[8192];
    fields_read_at(AT_FDCWD, "/proc/self/status", status, sizeof status);
    return fields_number(status, "Seccomp:") == 2;
}

bool perf_explain_refusal(const process *target, error *err) {
    int cause = errno;
    char text[16];
    bool has_perf =
        fields_read_at(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", text, sizeof text);
    long paranoid = strtol(text, NULL, 10);
    if (!process_is_alive(target))
        return fail(err, ERROR_EXITED, "process %d has exited", target->pid);
    if (cause == EMFILE || cause == ENFILE)
        return fail(err, ERROR_NO_ROOM,
                    "sampling takes a descriptor for each thread on each CPU, and we may have "
                    "only %d",
                    file_most_open()) ||
               with_remedy(err, "raise the hard limit on open files, as with 'ulimit -Hn'");
    if (!has_perf)
        return fail(err, ERROR_DENIED, "this kernel has no perf events") ||
               with_remedy(err, "--profile cpu and alloc need none");
    if ((cause == EPERM || cause == ENOSYS) && has_seccomp_filter())
        return fail(err, ERROR_DENIED,
                    "a seccomp filter forbids perf events, as a container's default one does") ||
               with_remedy(err, "grant CAP_PERFMON (--cap-add PERFMON; before Linux 5.8, "
                                "SYS_ADMIN), or run clrwatch on the host");
    if (cause == EACCES && paranoid > 2)
        return fail(err, ERROR_DENIED,
                    "kernel.perf_event_paranoid is %ld, which forbids perf events", paranoid) ||
               with_remedy(err, "run clrwatch as root, or set it to 2");
    if (cause == EACCES || cause == EPERM)
        return fail(err, ERROR_DENIED, "we may not sample process %d: %s", target->pid,
                    strerror(cause)) ||
               with_remedy(err, "run clrwatch as its user, or with CAP_PERFMON and CAP_SYS_PTRACE");
    return fail(err, ERROR_CANNOT_CAPTURE, "cannot open a perf event: %s", strerror(cause));
}

static void unmap_rings(perf_rings *rings) {
    for (size_t i = 0; i < rings->count; i++) {
        if (rings->items[i].control)
            munmap(rings->items[i].control, rings->page_bytes + rings->data_bytes);
        rings->items[i].control = NULL;
    }
}

static bool map_rings(perf_rings *rings) {
    for (size_t i = 0; i < rings->count; i++) {
        void *start = mmap(NULL, rings->page_bytes + rings->data_bytes, PROT_READ | PROT_WRITE,
                           MAP_SHARED, rings->fds[i].fd, 0);
        if (start == MAP_FAILED) {
            unmap_rings(rings);
            return false;
        }
        rings->items[i].control = start;
    }
    return true;
}

static cpu_set_t choose_cpus(const process *target, ring_scope scope) {
    cpu_set_t all;
    CPU_ZERO(&all);
    pid_list threads = process_list_threads(target);
    for (size_t i = 0; i < threads.count; i++) {
        cpu_set_t own;
        if (sched_getaffinity(threads.items[i], sizeof own, &own) == 0)
            CPU_OR(&all, &all, &own);
    }
    free(threads.items);
    for (size_t cpu = 0; scope == RINGS_ON_ALL_CPUS && cpu < PERF_MAX_CPUS; cpu++)
        CPU_SET(cpu, &all);
    return all;
}

/* The rings belong to idle events of our own, so that they outlast any thread of the target's. */
static bool open_owners(perf_rings *rings, const process *target, ring_scope scope, error *err) {
    cpu_set_t allowed = choose_cpus(target, scope);
    if (!CPU_COUNT(&allowed))
        return perf_explain_refusal(target, err);
    rings->items = must_alloc((size_t)CPU_COUNT(&allowed) * sizeof *rings->items);
    rings->fds = must_alloc((size_t)CPU_COUNT(&allowed) * sizeof *rings->fds);
    for (size_t cpu = 0; cpu < PERF_MAX_CPUS; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        struct perf_event_attr owner = {.type = PERF_TYPE_SOFTWARE,
                                        .config = PERF_COUNT_SW_DUMMY,
                                        .exclude_kernel = 1,
                                        .watermark = 1,
                                        .wakeup_watermark = LEAST_RING_BYTES / 4};
        /* An event on every process, unlike one of our own, is refused on a CPU that is offline. */
        int fd = perf_open(&owner, scope == RINGS_ON_ALL_CPUS ? -1 : 0, (int)cpu);
        if (fd < 0 && scope == RINGS_ON_ALL_CPUS && (errno == EINVAL || errno == ENODEV))
            continue;
        if (fd < 0)
            return perf_explain_refusal(target, err);
        rings->fds[rings->count] = (struct pollfd){.fd = fd, .events = POLLIN};
        rings->items[rings->count++].cpu = (int)cpu;
    }
    return true;
}

static bool map_largest_rings(perf_rings *rings, error *err) {
    for (rings->data_bytes = MOST_RING_BYTES; rings->data_bytes >= LEAST_RING_BYTES;
         rings->data_bytes /= 2)
        if ((rings->data_bytes == LEAST_RING_BYTES ||
             rings->data_bytes * rings->count <= ALL_RINGS_BYTES) &&
            map_rings(rings))
            return true;
    return fail(err, ERROR_NO_ROOM, "we may not lock %d KiB for each CPU, to take samples in",
                LEAST_RING_BYTES >> 10) ||
           with_remedy(err, "end other profilers of this user, or raise 'ulimit -l'");
}

perf_rings *perf_rings_open(const process *target, ring_scope scope, error *err) {
    perf_rings *rings = must_alloc(sizeof *rings);
    rings->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    if (open_owners(rings, target, scope, err) && map_largest_rings(rings, err))
        return rings;
    perf_rings_close(rings);
    return NULL;
}

void perf_rings_close(perf_rings *rings) {
    if (!rings)
        return;
    unmap_rings(rings);
    for (size_t i = 0; i < rings->count; i++)
        close(rings->fds[i].fd);
    free(rings->items);
    free(rings->fds);
    free(rings);
}

size_t perf_rings_count(const perf_rings *rings) {
    return rings->count;
}

int perf_rings_cpu(const perf_rings *rings, size_t ring_number) {
    return rings->items[ring_number].cpu;
}

int perf_rings_attach(const perf_rings *rings, size_t ring_number, struct perf_event_attr *event,
                      pid_t thread) {
    int fd = perf_open(event, thread, rings->items[ring_number].cpu);
    if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->fds[ring_number].fd) != 0)
        file_close(&fd);
    return fd;
}

void perf_rings_wait(const perf_rings *rings, const perf_rings *others, int timeout_ms) {
    struct pollfd fds[2 * PERF_MAX_CPUS];
    memcpy(fds, rings->fds, rings->count * sizeof *fds);
    if (others)
        memcpy(fds + rings->count, others->fds, others->count * sizeof *fds);
    poll(fds, rings->count + (others ? others->count : 0), timeout_ms);
}

static void copy_out(const perf_rings *rings, const ring *from, size_t skipped, void *out,
                     size_t size) {
    const uint8_t *data = (const uint8_t *)from->control + rings->page_bytes;
    size_t start = (from->tail + skipped) & (rings->data_bytes - 1);
    size_t first = size < rings->data_bytes - start ? size : rings->data_bytes - start;
    memcpy(out, data + start, first);
    memcpy((uint8_t *)out + first, data, size - first);
}

/* Records of other kinds have no time, and go first. */
static uint64_t time_of_next(const perf_rings *rings, const ring *from) {
    struct perf_event_header header;
    uint64_t time = 0;
    copy_out(rings, from, 0, &header, sizeof header);
    if (header.type == PERF_RECORD_SAMPLE)
        copy_out(rings, from, TIME_OFFSET, &time, sizeof time);
    return time;
}

static void read_registers(cursor *in, perf_sample *sample) {
    uint64_t *const places[] = {&sample->result,
                                &sample->arguments[2],
                                &sample->arguments[1],
                                &sample->arguments[0],
                                &sample->fp,
                                &sample->sp,
                                &sample->ip};
    bool has_registers = cursor_u64(in) != PERF_SAMPLE_REGS_ABI_NONE;
    for (size_t i = 0; i < ARRAY_LEN(places) && has_registers; i++)
        *places[i] = cursor_u64(in);
    sample->stack = cursor_take(in, cursor_u64(in));
    uint64_t copied = sample->stack.size ? cursor_u64(in) : 0;
    sample->stack.size = copied < sample->stack.size ? copied : sample->stack.size;
}

static perf_sample parse_sample(cursor in, uint16_t misc) {
    perf_sample sample = {.is_in_kernel =
                              (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL};
    sample.pid = (pid_t)cursor_u32(&in);
    sample.thread = (pid_t)cursor_u32(&in);
    cursor_u64(&in); /* the time */
    sample.address = cursor_u64(&in);
    cursor chain = cursor_over(cursor_take(&in, 8 * cursor_u64(&in)));
    cursor_u64(&chain); /* the mark of user space */
    sample.chain = cursor_take(&chain, chain.left);
    cursor raw = cursor_over(cursor_take(&in, cursor_u32(&in)));
    sample.tag = cursor_u32(&raw);
    if (USER_REGISTERS)
        read_registers(&in, &sample);
    return sample;
}

/* NULL once all that is due has been passed on. */
static ring *ring_of_earliest(perf_rings *rings) {
    ring *earliest = NULL;
    uint64_t least = 0;
    bool is_due = false;
    for (ring *each = rings->items; each < rings->items + rings->count; each++) {
        is_due |= each->tail < each->due;
        uint64_t time = each->tail < each->head ? time_of_next(rings, each) : 0;
        if (each->tail < each->head && (!earliest || time < least)) {
            earliest = each;
            least = time;
        }
    }
    return is_due ? earliest : NULL;
}

/* The kernel tells of a loss only before its next sample, and there may be none. */
static void note_fullness(perf_rings *rings, ring *each) {
    if (!each->was_full && each->head - each->tail + rings->largest_record > rings->data_bytes) {
        each->was_full = true;
        rings->lost++;
    }
}

static void note_record(perf_rings *rings, ring *from, struct perf_event_header header) {
    if (header.size > rings->largest_record)
        rings->largest_record = header.size;
    rings->lost += header.type == PERF_RECORD_THROTTLE;
    if (header.type == PERF_RECORD_LOST) {
        rings->lost += rings->record[1] - (from->was_full && rings->record[1]);
        from->was_full = false;
    }
}

/* The heads are read twice. Whatever caused a sample that the first reading shows, on any CPU, is
 * then within the second. */
void perf_rings_drain(perf_rings *rings, void (*take)(void *context, const perf_sample *sample),
                      void *context) {
    for (ring *each = rings->items; each < rings->items + rings->count; each++)
        each->due = __atomic_load_n(&each->control->data_head, __ATOMIC_ACQUIRE);
    for (ring *each = rings->items; each < rings->items + rings->count; each++)
        each->head = __atomic_load_n(&each->control->data_head, __ATOMIC_ACQUIRE);
    for (ring *next; (next = ring_of_earliest(rings));) {
        struct perf_event_header header;
        copy_out(rings, next, 0, &header, sizeof header);
        size_t size = header.size - sizeof header;
        copy_out(rings, next, sizeof header, rings->record, size);
        note_record(rings, next, header);
        note_fullness(rings, next);
        next->tail += header.size;
        __atomic_store_n(&next->control->data_tail, next->tail, __ATOMIC_RELEASE);
        if (header.type != PERF_RECORD_SAMPLE)
            continue;
        perf_sample sample =
            parse_sample(cursor_over((span){(const uint8_t *)rings->record, size}), header.misc);
        take(context, &sample);
    }
}

uint64_t perf_rings_lost(const perf_rings *rings) {
    return rings->lost;
}
