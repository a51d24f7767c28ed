#include "preload/code/patch.h"

#include "common/base/system.h"

#include <sys/auxv.h>

static int protection_at(const struct ct_module *module, uintptr_t address, uintptr_t page_mask)
{
    uintptr_t offset = address - module->loaded.dlpi_addr;
    const Elf64_Phdr *relro = ct_module_next_segment(module, NULL, PT_GNU_RELRO);
    if (relro && (relro->p_vaddr & page_mask) <= offset && offset < ((relro->p_vaddr + relro->p_memsz) & page_mask))
        return PROT_READ;
    for (const Elf64_Phdr *segment = NULL; (segment = ct_module_next_segment(module, segment, PT_LOAD));)
        if (offset - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return PROT_NONE;
}

static bool write_word(const struct ct_module *module, uintptr_t address, const void *bytes, size_t size_bytes)
{
    uintptr_t page_mask = -getauxval(AT_PAGESZ);
    uintptr_t page = address & page_mask;
    size_t span_bytes = address + size_bytes - page;
    int protection = protection_at(module, address, page_mask);
    bool is_protected = !(protection & PROT_WRITE);
    if (!protection || (is_protected && syscall(SYS_mprotect, page, span_bytes, protection | PROT_WRITE) != 0))
        return false;
    /* One store each, for a thread that an earlier constructor has started. */
    if (size_bytes == sizeof(uint64_t))
        __builtin_memcpy((void *)address, bytes, sizeof(uint64_t));
    else
        __builtin_memcpy((void *)address, bytes, sizeof(uint32_t));
    if (is_protected)
        syscall(SYS_mprotect, page, span_bytes, protection);
    return true;
}

/* The entry that ends the dynamic section has a value that nobody reads. */
static void stamp(struct ct_module *module)
{
    const Elf64_Dyn *last = module->object->l_ld;
    while (last->d_tag != DT_NULL)
        last++;
    if (write_word(module, (uintptr_t)&last->d_un, &module, sizeof(uintptr_t)))
        module->stamp = &last->d_un.d_ptr;
}

bool ct_patch(struct ct_module *module, uintptr_t address, const void *bytes, size_t size_bytes)
{
    if (!module->stamp)
        stamp(module);
    return write_word(module, address, bytes, size_bytes);
}

void *ct_patch_allocate_near(const struct ct_module *module, size_t size_bytes)
{
    const uintptr_t reach = INT32_MAX;
    uintptr_t page_bytes = getauxval(AT_PAGESZ);
    /* Below the module, since a program's heap grows above it. A hint that is taken gives some other place. */
    for (uintptr_t below = size_bytes; below < reach && below < module->range.low; below = 2 * below + page_bytes) {
        char *pages = ct_sys_map((void *)((module->range.low - below) & -page_bytes), size_bytes,
                                 PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        uintptr_t low = (uintptr_t)pages < module->range.low ? (uintptr_t)pages : module->range.low;
        uintptr_t high = (uintptr_t)pages < module->range.low ? module->range.high : (uintptr_t)pages + size_bytes;
        if (!pages || high - low < reach)
            return pages;
        ct_sys_unmap(pages, size_bytes);
    }
    return NULL;
}
