#include "base/cut_files.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static void (*_Atomic warn)(void);
static size_t page_bytes;

static void on_bus_error(int number, siginfo_t *info, void *context) {
    (void)context;
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_bytes;
    if (info->si_code != BUS_ADRERR ||
        mmap(page, page_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    void (*once)(void) = atomic_exchange(&warn, NULL);
    if (once)
        once();
}

void cut_files_survive(void (*on_first)(void)) {
    warn = on_first;
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}
