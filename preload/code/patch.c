#include "preload/code/patch.h"

#include "common/base/cpu/cpu.h"
#include "common/base/system.h"
#include "preload/host/fork_guard.h"
#include "preload/host/sandbox.h"

#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>

enum {
    CACHE_LINE_BYTES = 64
};

bool ct_patch_is_refused;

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

/* A store within one cache line is seen whole, by loads and by the fetching of instructions. */
void ct_patch_store(uintptr_t address, const void *bytes, size_t size_bytes)
{
    typedef uint64_t __attribute__((aligned(1), may_alias)) any_word;
    uintptr_t last_word = (address | (CACHE_LINE_BYTES - 1)) + 1 - sizeof(uint64_t);
    uintptr_t word = address < last_word ? address : last_word;
    if (size_bytes == sizeof(uint32_t) && address % sizeof(uint32_t) == 0) {
        uint32_t value;
        memcpy(&value, bytes, sizeof value);
        *(volatile uint32_t *)address = value;
    } else if (address + size_bytes <= word + sizeof(uint64_t)) {
        uint64_t value = *(const any_word *)word;
        memcpy((char *)&value + (address - word), bytes, size_bytes);
        *(volatile any_word *)word = value;
    } else {
        memcpy((void *)address, bytes, size_bytes);
    }
}

static bool protect(uintptr_t page, size_t size_bytes, int protection)
{
    if (syscall(SYS_mprotect, page, size_bytes, protection) == 0)
        return true;
    ct_patch_is_refused |= protection & PROT_EXEC && (errno == EACCES || errno == EPERM);
    return false;
}

/* Opens pages only if they can be closed again. No seccomp filter is added while the lock is held. */
static bool open_for_writing(uintptr_t page, size_t size_bytes, int protection)
{
    return CT_MAY_CALL(SYS_mprotect, page, size_bytes, protection) &&
           protect(page, size_bytes, protection | PROT_WRITE);
}

static bool write_protected(uintptr_t address, const void *bytes, size_t size_bytes, int protection)
{
    static struct ct_fork_guard writable = {.fork_waits = 500};
    uintptr_t page = address & -getauxval(AT_PAGESZ);
    size_t span_bytes = address + size_bytes - page;
    bool is_protected = !(protection & PROT_WRITE);
    ct_fork_guard_enter(&writable);
    bool is_open = protection && (!is_protected || open_for_writing(page, span_bytes, protection));
    if (is_open) {
        ct_patch_store(address, bytes, size_bytes);
        if (protection & PROT_EXEC)
            __builtin___clear_cache((char *)address, (char *)address + size_bytes);
        /* This also interrupts every core that runs a thread of ours, so none goes on with the old instructions. */
        if (is_protected)
            protect(page, span_bytes, protection);
    }
    ct_fork_guard_leave(&writable);
    return is_open;
}

static bool write_word(const struct ct_module *module, uintptr_t address, const void *bytes, size_t size_bytes)
{
    return write_protected(address, bytes, size_bytes, protection_at(module, address, -getauxval(AT_PAGESZ)));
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

bool ct_patch_is_one_store(uintptr_t address, size_t size_bytes)
{
    return address % CACHE_LINE_BYTES + size_bytes <= CACHE_LINE_BYTES || __libc_single_threaded;
}

/* A program that changes its own code may keep it writable, so the kernel is asked to add 0 to a word there. Returns
 * PROT_WRITE or 0, or -1 if it will not say. */
static int writability_of(uintptr_t address)
{
    static uint32_t unwatched;
    long result = CT_SYSCALL(SYS_futex, (long)&unwatched, FUTEX_WAKE_OP_PRIVATE, 0, 0, address & -sizeof unwatched,
                             FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
    return result >= 0 ? PROT_WRITE : result == -EFAULT ? 0 : -1;
}

bool ct_patch_code(const struct ct_module *module, uintptr_t address, const void *old, const void *new,
                   size_t size_bytes)
{
    if (memcmp((const void *)address, old, size_bytes) != 0)
        return memcmp((const void *)address, new, size_bytes) == 0;
    uintptr_t page_mask = -getauxval(AT_PAGESZ);
    uintptr_t last = address + size_bytes - 1;
    int writability = writability_of(address);
    if (writability < 0 || ((last ^ address) & page_mask && writability_of(last) != writability))
        return false;
    return ct_patch_is_one_store(address, size_bytes) &&
           write_protected(address, new, size_bytes, protection_at(module, address, page_mask) | writability);
}

bool ct_patch_all_code(const struct ct_module *module, void (*write)(struct ct_range open_code, void *context),
                       void *context)
{
    bool is_any_written = false;
    for (const Elf64_Phdr *segment = NULL; (segment = ct_module_next_segment(module, segment, PT_LOAD));) {
        uintptr_t start = module->loaded.dlpi_addr + segment->p_vaddr;
        uintptr_t page = start & -getauxval(AT_PAGESZ);
        size_t span_bytes = start + segment->p_filesz - page;
        int protection = PROT_READ | PROT_EXEC | (segment->p_flags & PF_W ? PROT_WRITE : 0);
        if (!(segment->p_flags & PF_X) || !segment->p_filesz || !open_for_writing(page, span_bytes, protection))
            continue;
        write((struct ct_range){start, start + segment->p_filesz - 1}, context);
        __builtin___clear_cache((char *)start, (char *)start + segment->p_filesz);
        protect(page, span_bytes, protection);
        is_any_written = true;
    }
    return is_any_written;
}

bool ct_patch_is_near(const struct ct_module *module, const void *memory, size_t size_bytes)
{
    uintptr_t start = (uintptr_t)memory;
    return (start < module->range.low ? module->range.high - start : start + size_bytes - module->range.low) <
           CT_BRANCH_REACH_BYTES;
}

/* A hint that is taken gives some other place. */
static void *allocate_if_near(const struct ct_module *module, uintptr_t hint, size_t size_bytes)
{
    void *pages = ct_sys_map((void *)(hint & -getauxval(AT_PAGESZ)), size_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!pages || ct_patch_is_near(module, pages, size_bytes))
        return pages;
    ct_sys_unmap(pages, size_bytes);
    return NULL;
}

/* A program's heap grows up from it, and its stack grows down towards the libraries. So a hint lies above a module
 * only if that is too low in memory to have room beneath it, and then by half a branch's reach, so that what lies
 * beneath it can be reached from there too. */
void *ct_patch_allocate_near(const struct ct_module *module, size_t size_bytes)
{
    void *pages = NULL;
    for (uintptr_t below = size_bytes; !pages && below < CT_BRANCH_REACH_BYTES && below < module->range.low;
         below += below / 4 + size_bytes)
        pages = allocate_if_near(module, module->range.low - below, size_bytes);
    if (!pages && module->range.low < CT_BRANCH_REACH_BYTES)
        for (uintptr_t above = CT_BRANCH_REACH_BYTES / 2; !pages && above < CT_BRANCH_REACH_BYTES; above += above / 64)
            pages = allocate_if_near(module, module->range.low + above, size_bytes);
    return pages ?: allocate_if_near(module, 0, size_bytes);
}

bool ct_patch_seal_code(void *pages, size_t size_bytes)
{
    __builtin___clear_cache(pages, (char *)pages + size_bytes);
    return protect((uintptr_t)pages, size_bytes, PROT_READ | PROT_EXEC);
}

bool ct_patch_add_code(void *place, const void *bytes, size_t size_bytes)
{
    return write_protected((uintptr_t)place, bytes, size_bytes, PROT_READ | PROT_EXEC);
}
