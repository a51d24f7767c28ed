#include "common/base/machine.h"

#include "common/base/map.h"
#include "common/base/text.h"

int64_t ct_machine_clock_offset_ns;

uint64_t ct_machine_boot(void)
{
    static uint64_t boot;
    char id[40];
    size_t length = boot ? 0 : ct_sys_read_file("/proc/sys/kernel/random/boot_id", id, sizeof id);
    if (length)
        boot = ct_hash_bytes(id, length) | 1;
    return boot;
}

static uint64_t inode_of(const char *path)
{
    struct stat status;
    return syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 ? status.st_ino : 1;
}

uint64_t ct_machine_pid_namespace(uint32_t pid)
{
    struct ct_text path = {0};
    ct_text_add(&path, pid ? "/proc/" : "/proc/self");
    if (pid)
        ct_text_add_decimal(&path, pid);
    ct_text_add(&path, "/ns/pid");
    return inode_of(path.chars);
}

void ct_machine_learn_clock_offset(void)
{
    char offsets[128] = "";
    if (!ct_sys_read_file("/proc/self/timens_offsets", offsets, sizeof offsets - 1))
        return;
    const char *rest = offsets;
    ct_take_decimal(&rest); /* CLOCK_MONOTONIC's seconds and nanoseconds come first */
    ct_take_decimal(&rest);
    int64_t offset_ns = ct_take_decimal(&rest) * 1000000000;
    offset_ns += ct_take_decimal(&rest);
    /* The file describes the namespace of this process's children, which is another just after an unshare(). */
    if (offset_ns != ct_machine_clock_offset_ns &&
        inode_of("/proc/self/ns/time") == inode_of("/proc/self/ns/time_for_children"))
        ct_machine_clock_offset_ns = offset_ns;
}
