#include "common/format/trace/leader.h"

#include "common/base/system.h"
#include "common/base/text.h"

/* From the top, an id has random bits, the low bits of the leader's start time, and its pid. */
enum {
    PID_BITS = 22,
    START_BITS = 18,
    START_FIELD = 22,
    STATE_FIELD = 3
};

#define PID_MASK ((1ULL << PID_BITS) - 1)
#define LEADER_MASK ((1ULL << (PID_BITS + START_BITS)) - 1)

/* The low part of an id that this process would make, or 0 if it has ended. */
static uint64_t identify(uint64_t pid)
{
    struct ct_text path = {0};
    ct_text_add(&path, "/proc/");
    ct_text_add_decimal(&path, pid);
    ct_text_add(&path, "/stat");
    char line[1024];
    ssize_t length = (ssize_t)ct_sys_read_file(path.chars, line, sizeof line);
    ssize_t at = length;
    while (at > 0 && line[at - 1] != ')') /* the name before it can hold anything */
        at--;
    uint64_t start = 0;
    for (unsigned field = STATE_FIELD - 1; at > 0 && at < length; at++) {
        if (line[at] == ' ')
            field++;
        else if (field == STATE_FIELD && line[at] == 'Z')
            return 0;
        else if (field == START_FIELD)
            start = start * 10 + (line[at] - '0');
    }
    return start ? (start << PID_BITS | pid) & LEADER_MASK : 0;
}

uint64_t ct_leader_recording_id(uint64_t random)
{
    uint64_t leader = identify(syscall(SYS_getpid));
    return leader ? (random & ~LEADER_MASK) | leader : random | 1;
}

bool ct_leader_lives(uint64_t recording)
{
    uint64_t pid = recording & PID_MASK;
    return pid && pid != (uint64_t)syscall(SYS_getpid) && identify(pid) == (recording & LEADER_MASK);
}
