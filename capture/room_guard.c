#include "capture/room_guard.h"

#include "base/big_array.h"
#include "base/file.h"
#include "base/format.h"
#include "base/memory.h"
#include "proc/fields.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The rest is for what we and the target take between two looks. */
#define SHARE_OF_ROOM 0.6
#define LEAST_WORKABLE_BYTES 10e6
/* Threads touch new pages at a few MB a millisecond, so a sleep can use up a small part of it. */
#define ROOM_FOR_EACH_MS_OF_SLEEP 32e6
/* Past this, the same pages are being read again and again, which could go on for hours. */
#define MOST_BYTES_PER_DUMP_BYTE 100
#define LONGEST_SLEEP_MS 20
#define HOLD_SIGNAL SIGURG

enum {
    MOST_READ_FOR_EACH_USED = 3,
    MOST_WASTEFUL_ROUNDS = 3,
    ROUNDS_PAGE_BY_PAGE = 4,
    /* A read of one page takes a disk about as long as one of several. */
    COST_OF_PAGE_BY_PAGE = 4,
    UNCHECKED_BYTES = 256 << 10,
    STACK_BYTES = 256 << 10,
};

typedef struct {
    double resident, read; /* `read` is from the disk */
} page_use;

static struct {
    cgroup group;
    int dump_fd;
    span dump;
    void (*give_up)(const error *why);
    pthread_t thread;
    int statm;
    atomic_bool is_running, holds_reader;
    atomic_int reader;       /* its thread's id */
    atomic_size_t unchecked; /* bytes that have been allocated since the room was looked at */

    /* Under the lock. A round ends when its pages are dropped. */
    page_use at_start;
    double allowance, bytes_in_all;
    int wasteful_rounds;     /* the latest in a row, of those that read ahead */
    int rounds_page_by_page; /* that are still to come */
} guard;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int own_thread_id(void) {
    return (int)syscall(SYS_gettid);
}

static void wait_while_held(int signal) {
    (void)signal;
    int saved = errno;
    while (guard.holds_reader)
        poll(NULL, 0, 1);
    errno = saved;
}

/* Else it would dirty pages faster than a disk takes them, and those cannot be taken back. */
static void hold_reader(void) {
    int reader = guard.reader;
    guard.holds_reader = true;
    if (reader != own_thread_id())
        syscall(SYS_tgkill, getpid(), reader, HOLD_SIGNAL);
}

static page_use read_use(void) {
    char text[128];
    struct rusage usage;
    fields_read(guard.statm, text, sizeof text);
    getrusage(RUSAGE_SELF, &usage);
    double pages = fields_number(text + strcspn(text, " "), "");
    return (page_use){pages * (double)sysconf(_SC_PAGESIZE), 512 * (double)usage.ru_inblock};
}

static page_use use_in_round(void) {
    page_use now = read_use();
    return (page_use){now.resident - guard.at_start.resident, now.read - guard.at_start.read};
}

/* Pages that the kernel has read ahead are charged to the cgroup, but are not resident in us. */
static double bytes_of(page_use use) {
    return fmax(use.resident, use.read);
}

/* Only where next to nothing is unused do we take mapped pages that have lain idle. */
static void begin_round(double room) {
    guard.at_start = read_use();
    guard.allowance =
        SHARE_OF_ROOM * fmax(cgroup_unused_room(&guard.group), fmin(room, LEAST_WORKABLE_BYTES));
}

static void give_up_for_room(double room, double wanted) {
    error why;
    if (wanted)
        error_set(&why, ERROR_NO_ROOM,
                  "gave up, to spare the target: reading on takes %s more memory, and the limit "
                  "that we share leaves %s",
                  format_size(wanted).text, format_size(room).text);
    else
        error_set(&why, ERROR_NO_ROOM,
                  "gave up, to spare the target: the memory limit that we share leaves only %s now",
                  format_size(room).text);
    error_set_remedy(&why, "%s", ROOM_GUARD_REMEDY);
    guard.give_up(&why);
    abort();
}

static void give_up_for_disk(double room) {
    error why;
    error_set(&why, ERROR_NO_ROOM,
              "gave up, to spare the disk: this heap is too scattered to be read in the %s that "
              "the limit we share leaves",
              format_size(room).text);
    error_set_remedy(&why, "'clrwatch heap --all' counts its types in one pass; for more, %s",
                     ROOM_GUARD_REMEDY);
    guard.give_up(&why);
    abort();
}

/* Reading ahead makes a pass in order quick, and wastes the room and the disk on any other. */
static bool chooses_to_read_ahead(page_use use) {
    if (guard.rounds_page_by_page)
        return --guard.rounds_page_by_page == 0;
    bool was_wasteful = use.read > MOST_READ_FOR_EACH_USED * use.resident;
    guard.wasteful_rounds = was_wasteful ? guard.wasteful_rounds + 1 : 0;
    if (guard.wasteful_rounds > MOST_WASTEFUL_ROUNDS)
        guard.rounds_page_by_page = ROUNDS_PAGE_BY_PAGE;
    return !guard.rounds_page_by_page;
}

static void end_round(page_use use, double wanted) {
    double cost = bytes_of(use) * (guard.rounds_page_by_page ? COST_OF_PAGE_BY_PAGE : 1);
    bool reads_ahead = chooses_to_read_ahead(use);
    file_drop_pages(guard.dump_fd, guard.dump, reads_ahead);
    if (!big_array_drop_pages(reads_ahead))
        return; /* until the next look */
    double room = cgroup_headroom(&guard.group);
    if (room - wanted < ROOM_GUARD_LEAST_BYTES)
        give_up_for_room(room, wanted);
    guard.bytes_in_all += cost;
    if (guard.bytes_in_all > MOST_BYTES_PER_DUMP_BYTE * (double)guard.dump.size)
        give_up_for_disk(room);
    begin_round(room);
}

/* Makes room for `wanted` more bytes, or gives up. Returns the room that there was. */
static double keep_room(double wanted) {
    pthread_mutex_lock(&lock);
    double room = cgroup_headroom(&guard.group);
    page_use use = use_in_round();
    if (room - wanted < ROOM_GUARD_LEAST_BYTES || bytes_of(use) + wanted > guard.allowance) {
        hold_reader();
        end_round(use, wanted);
        guard.holds_reader = false;
    }
    pthread_mutex_unlock(&lock);
    return room;
}

/* One large block could take all the room between two looks. */
static void before_allocating(size_t size) {
    guard.unchecked += size;
    if (guard.unchecked < UNCHECKED_BYTES || guard.reader != own_thread_id())
        return;
    guard.unchecked = 0;
    keep_room(size < UNCHECKED_BYTES ? 0 : (double)size);
}

static void *watch(void *unused) {
    while (guard.is_running)
        poll(NULL, 0, (int)fmin(1 + keep_room(0) / ROOM_FOR_EACH_MS_OF_SLEEP, LONGEST_SLEEP_MS));
    return unused;
}

static void close_files(void) {
    file_close(&guard.statm);
    file_close(&guard.dump_fd);
    cgroup_close(&guard.group);
}

bool room_guard_start(cgroup ours, int fd, const image *dump, void (*give_up)(const error *why),
                      error *err) {
    assert(!guard.is_running);
    guard.group = ours;
    guard.dump_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    guard.dump = (span){image_get_facts(dump)->start, image_get_facts(dump)->size};
    guard.give_up = give_up;
    guard.bytes_in_all = 0;
    guard.wasteful_rounds = guard.rounds_page_by_page = 0;
    guard.statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    begin_round(cgroup_headroom(&ours));
    guard.is_running = true;
    sigaction(HOLD_SIGNAL,
              &(struct sigaction){.sa_handler = wait_while_held, .sa_flags = SA_RESTART}, NULL);
    room_guard_follow();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool ok = pthread_create(&guard.thread, &attributes, watch, NULL) == 0;
    pthread_attr_destroy(&attributes);
    if (ok) {
        memory_set_watcher(before_allocating);
        return true;
    }
    guard.is_running = false;
    close_files();
    return fail(err, ERROR_NO_ROOM, "we cannot start a thread");
}

void room_guard_follow(void) {
    if (!guard.is_running)
        return;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, HOLD_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    guard.reader = own_thread_id();
}

void room_guard_stop(void) {
    if (!guard.is_running)
        return;
    memory_set_watcher(NULL);
    guard.is_running = false;
    pthread_join(guard.thread, NULL);
    close_files();
}
