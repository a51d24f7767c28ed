#include "common/format/spool/present.h"

#include "common/base/cpu/cpu.h"
#include "common/base/machine.h"

#include <string.h>

/* How the kernel numbers the CPU clocks of other processes and threads. */
#define PROCESS_CLOCK(pid) ((clockid_t)(~(pid) << 3 | 2))
#define THREAD_CLOCK(tid) ((clockid_t)(~(tid) << 3 | 6))

struct ct_present ct_present_of(const struct ct_spool_header *header, bool is_own)
{
    struct ct_present present = {.is_own = is_own};
    if (!is_own && header->boot != ct_machine_boot())
        return present;
    if (!is_own)
        ct_machine_learn_clock_offset();
    present.now.ns = ct_machine_now_ns();
    present.now.counter = header->info.clock == CT_CLOCK_CYCLES ? ct_cpu_cycles() : present.now.ns;
    uint64_t namespace = header->extra.pid_namespace;
    if (namespace > 1 && ct_machine_pid_namespace(header->info.pid) == namespace &&
        (is_own || ct_machine_pid_namespace(0) == namespace))
        present.pid = header->info.pid;
    uint64_t cpu_ns = present.pid ? ct_sys_clock_ns(PROCESS_CLOCK(present.pid)) : 0;
    present.cpu_ns = cpu_ns > header->cpu_at_start_ns ? cpu_ns - header->cpu_at_start_ns : 0;
    return present;
}

static size_t read_thread_file(uint32_t pid, uint32_t tid, const char *name, char *bytes, size_t size_bytes)
{
    struct ct_text path = {0};
    ct_text_add(&path, "/proc/");
    ct_text_add_decimal(&path, pid);
    ct_text_add(&path, "/task/");
    ct_text_add_decimal(&path, tid);
    ct_text_add(&path, name);
    return pid ? ct_sys_read_file(path.chars, bytes, size_bytes) : 0;
}

void ct_present_name(const struct ct_present *present, struct ct_stream_info *info)
{
    char name[sizeof info->name] = "";
    size_t length = read_thread_file(present->pid, info->tid, "/comm", name, sizeof name);
    if (length) {
        name[length - 1] = '\0';
        memcpy(info->name, name, sizeof name);
    }
}

bool ct_present_waited_ns(const struct ct_present *present, const struct ct_lane *lane, uint64_t *waited_ns)
{
    char numbers[32] = "";
    const char *rest = numbers;
    if (!present->is_own)
        read_thread_file(present->pid, lane->info.tid, "/schedstat", numbers, sizeof numbers - 1);
    uint64_t cpu_ns =
        present->is_own ? ct_sys_clock_ns(THREAD_CLOCK(lane->info.tid)) : (uint64_t)ct_take_decimal(&rest);
    int64_t since_ns = (int64_t)(present->now.ns - cpu_ns - lane->waited_ns);
    *waited_ns = since_ns > 0 ? since_ns : 0;
    return cpu_ns && present->now.ns;
}
