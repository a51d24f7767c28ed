/* Linked with the runtime's own objects, this gives a test program a say at each allocation and each note. */
#include "common/base/system.h"
#include "preload/output/notes.h"

/* The program's. An allocation fails if it returns true. */
__attribute__((visibility("default"), weak)) bool calltime_step(bool is_allocation);

static bool fails(void)
{
    if (!calltime_step(true))
        return false;
    errno = ENOMEM;
    ct_sys_has_run_out = true;
    return true;
}

void *__real_ct_arena_take(size_t size_bytes);
void *__real_ct_sys_allocate_stack(size_t size_bytes);
void *__real_ct_sys_map(void *address, size_t size_bytes, int protection, int flags, int fd, uint64_t offset);
void __real_ct_notes_write(struct ct_note note, struct ct_span first, struct ct_span second);

void *__wrap_ct_arena_take(size_t size_bytes)
{
    return fails() ? NULL : __real_ct_arena_take(size_bytes);
}

void *__wrap_ct_sys_allocate_stack(size_t size_bytes)
{
    return fails() ? NULL : __real_ct_sys_allocate_stack(size_bytes);
}

void *__wrap_ct_sys_map(void *address, size_t size_bytes, int protection, int flags, int fd, uint64_t offset)
{
    return fails() ? NULL : __real_ct_sys_map(address, size_bytes, protection, flags, fd, offset);
}

void __wrap_ct_notes_write(struct ct_note note, struct ct_span first, struct ct_span second)
{
    calltime_step(false);
    __real_ct_notes_write(note, first, second);
}
