#include "common/base/system.h"

#include <criterion/criterion.h>

enum {
    STACK_BYTES = 1 << 16
};

Test(system, private_stack_ends_in_a_guard_page)
{
    uintptr_t bottom = (uintptr_t)ct_sys_allocate_stack(STACK_BYTES) - STACK_BYTES;
    unsigned char is_resident;

    cr_assert(ct_sys_is_readable(bottom));
    cr_assert_not(ct_sys_is_readable(bottom - sizeof bottom));
    cr_assert_eq(mincore((void *)(bottom - getpagesize()), 1, &is_resident), 0, "nothing else can be mapped there");
}
