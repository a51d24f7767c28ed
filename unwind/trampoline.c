#include "unwind/trampoline.h"

#include "common/base/cpu/cpu.h"
#include "common/base/system.h"

#include <string.h>

_Static_assert(sizeof(struct ct_trampoline) == CT_TRAMPOLINE_BYTES, "records are as far apart as their code");
_Static_assert(offsetof(struct ct_trampoline, handler) == CT_TRAMPOLINE_HANDLER_AT, "trampoline.S");

extern __attribute__((visibility("hidden"))) const char ct_trampoline_template[CT_LARGEST_PAGE_BYTES];

static size_t filled_count;
static size_t first_free; /* no trampoline below it is free */

static bool fill_page(char *page)
{
    const size_t size_bytes = sizeof ct_trampoline_template;
    if (!ct_sys_detach(page, size_bytes))
        return false;
    memcpy(page, ct_trampoline_template, size_bytes);
    __builtin___clear_cache(page, page + size_bytes);
    /* Where written memory may not become code, as under MemoryDenyWriteExecute, the template is mapped again. */
    return syscall(SYS_mprotect, page, size_bytes, PROT_READ | PROT_EXEC) == 0 ||
           syscall(SYS_mremap, ct_trampoline_template, size_bytes, size_bytes,
                   MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, page) == (long)page;
}

const struct ct_trampoline *ct_trampoline_add(uintptr_t destination, const void *handler, bool is_relay)
{
    while (first_free < filled_count && ct_trampolines[first_free].handler)
        first_free++;
    char *code = ct_trampoline_code + first_free * CT_TRAMPOLINE_BYTES;
    if (first_free == filled_count) {
        if (!ct_trampoline_at((uintptr_t)code) || !fill_page(code))
            return NULL;
        filled_count += sizeof ct_trampoline_template / CT_TRAMPOLINE_BYTES;
    }
    struct ct_trampoline *trampoline = &ct_trampolines[first_free];
    *trampoline = (struct ct_trampoline){destination, handler, (uintptr_t)code + CT_TRAMPOLINE_CALL_BYTES, is_relay};
    return trampoline;
}

void ct_trampolines_forget(struct ct_range code)
{
    for (size_t i = 0; i < filled_count; i++)
        if (ct_range_holds(code, ct_trampolines[i].destination))
            ct_trampolines[i].handler = NULL;
    first_free = 0;
}
