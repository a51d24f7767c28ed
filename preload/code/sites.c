#include "preload/code/sites.h"

#include "common/base/glob.h"
#include "common/base/system.h"
#include "preload/code/functions.h"
#include "preload/host/dynamic.h"
#include "preload/host/lookup.h"
#include "preload/probes/libcalls/relays.h"
#include "preload/probes/values/plans.h"

enum {
    MOST_FRAME_BYTES = 1 << 24
};

CT_THREAD_LOCAL struct dl_phdr_info *ct_sites_asking_about;

static CT_THREAD_LOCAL uint32_t own_forks;
static volatile bool is_inside_libunwind; /* unlike ct_live, a child inherits this */

/* Neither side waits for long: the other may need a lock of the program's that this one holds. */
enum {
    MOST_FORK_WAITS = 500
};

void ct_sites_hold_fork_while(const bool *is_busy, unsigned most_waits)
{
    int kept_errno = errno;
    for (unsigned waits = 0; waits < most_waits && __atomic_load_n(is_busy, __ATOMIC_SEQ_CST); waits++)
        ct_sys_back_off(waits);
    errno = kept_errno;
}

void ct_sites_before_fork(void)
{
    own_forks = 1;
    __atomic_add_fetch(&ct_live.forks_pending, 1, __ATOMIC_SEQ_CST);
    ct_sites_hold_fork_while(&ct_live.is_asking_libunwind, MOST_FORK_WAITS);
}

void ct_sites_after_fork(void)
{
    if (__atomic_load_n(&ct_live.forks_pending, __ATOMIC_RELAXED))
        __atomic_sub_fetch(&ct_live.forks_pending, 1, __ATOMIC_SEQ_CST);
    own_forks = 0;
}

void ct_sites_keep_forks_away(bool *is_busy) // NOLINT(*non-const-parameter)
{
    for (unsigned waits = 0;; waits++) {
        __atomic_store_n(is_busy, true, __ATOMIC_SEQ_CST);
        if (waits == MOST_FORK_WAITS || __atomic_load_n(&ct_live.forks_pending, __ATOMIC_SEQ_CST) <= own_forks)
            return;
        __atomic_store_n(is_busy, false, __ATOMIC_SEQ_CST);
        ct_sys_back_off(waits);
    }
}

/* Returns false in a child that was forked in the middle of a question all the same. It does without libunwind. */
static bool begin_asking(void)
{
    if (is_inside_libunwind)
        return false;
    ct_sites_keep_forks_away(&ct_live.is_asking_libunwind);
    return true;
}

static struct ct_site describe(uintptr_t address, uintptr_t key, struct ct_module *module)
{
    static struct dl_phdr_info no_module = {.dlpi_name = ""};
    struct ct_site site = {.address = address, .function = key, .rule = ct_rule_without_frame(CT_RULE_UNKNOWN)};
    if (ct_libcalls_describe(&site) || !begin_asking())
        return site;
    is_inside_libunwind = true;
    ct_sites_asking_about = module ? &module->loaded : &no_module;
    site.rule =
        ct_rule_find(address, key == CT_SITE_NEXT_INSTRUCTION, ct_module_code_at(module, address), &site.container);
    ct_sites_asking_about = NULL;
    is_inside_libunwind = false;
    __atomic_store_n(&ct_live.is_asking_libunwind, false, __ATOMIC_SEQ_CST);
    return site;
}

const struct ct_site *ct_sites_learn(uintptr_t address, uintptr_t key)
{
    ct_lock();
    const struct ct_site *known = ct_site_find(address, key);
    if (!known) {
        struct ct_site site = describe(address, key, ct_module_at(address));
        known = ct_site_add(&site);
    }
    ct_unlock();
    return known;
}

struct ct_container ct_sites_container(uintptr_t address)
{
    return describe(address, CT_SITE_NEXT_INSTRUCTION, ct_module_at(address)).container;
}

static bool finds_return_address(struct ct_rule rule, struct ct_position position, uintptr_t return_address)
{
    uintptr_t slot = ct_rule_return_slot(rule, ct_rule_cfa(rule, position));
    bool is_on_same_page = slot / CT_PAGE_BYTES == position.sp / CT_PAGE_BYTES;
    return ct_rule_has_frame(rule) && slot >= position.sp && slot % sizeof slot == 0 &&
           (is_on_same_page || ct_sys_is_readable(slot)) &&
           ct_cpu_plain_address(*(const uintptr_t *)slot) == return_address;
}

static struct ct_rule checked_rule(struct ct_rule rule, struct ct_position position, uintptr_t return_address)
{
    if (finds_return_address(rule, position, return_address))
        return rule;
    if (position.fp - position.sp < MOST_FRAME_BYTES &&
        finds_return_address(ct_rule_by_frame_pointer(), position, return_address))
        return ct_rule_by_frame_pointer();
    return ct_rule_without_frame(CT_RULE_UNKNOWN);
}

/* Clones and cold parts add a suffix after a dot. */
static bool names_differ(const char *left, const char *right)
{
    struct ct_span left_rest = ct_span_of(left);
    struct ct_span right_rest = ct_span_of(right);
    struct ct_span left_stem = ct_span_split(&left_rest, '.');
    struct ct_span right_stem = ct_span_split(&right_rest, '.');
    return left_stem.length && right_stem.length &&
           (left_stem.length != right_stem.length || memcmp(left, right, left_stem.length) != 0);
}

static bool is_inlined(const struct ct_site *site, const struct ct_function *function, const struct ct_module *module)
{
    if (site->container.start)
        return names_differ(function->symbol, ct_module_symbol(module, site->container.start).name);
    size_t size_bytes = ct_module_symbol(module, site->function).size_bytes;
    return size_bytes && site->address - site->function > size_bytes;
}

static const struct ct_site *add_entry(struct ct_position position, uintptr_t address, uintptr_t return_address)
{
    struct ct_function *function = ct_function_at(address);
    struct ct_module *module = ct_module_at(position.pc);
    if (!function || (module && !ct_module_read(module)))
        return NULL;
    struct ct_site site = describe(position.pc, address, module);
    site.rule = checked_rule(site.rule, position, return_address);
    if (module) {
        site.is_known_inlined = is_inlined(&site, function, module);
        site.skips_exit_hooks = module->symbols.is_from_clang;
    }
    ct_values_plan_site(&site, function, module);
    return ct_function_add_site(function, &site);
}

const struct ct_site *ct_sites_learn_entry(struct ct_position position, uintptr_t function, uintptr_t return_address)
{
    ct_lock();
    const struct ct_site *site = ct_site_find(position.pc, function);
    if (!site)
        site = add_entry(position, function, return_address);
    ct_unlock();
    return site;
}

const char *ct_sites_callee_name(const struct ct_instruction *call)
{
    struct ct_module *module = ct_module_at(call->target ? call->target : call->target_slot);
    const char *name = module && call->target ? ct_module_symbol(module, call->target).name : "";
    bool may_be_stub = !*name || ct_globs_match(ct_span_of("*$plt*"), name); /* as mold names them */
    uintptr_t slot = module && call->target && may_be_stub ? ct_cpu_stub_slot(call->target) : call->target_slot;
    const char *import = slot ? ct_import_at(slot) : NULL;
    if (!import && slot && module)
        import = ct_relocations_symbol_at(module->object, slot);
    return import ? import : name;
}

static enum ct_callee classify(const struct ct_instruction *call)
{
    static const char NEVER_RETURN[] =
        "_Unwind_Resume;__cxa_throw;__cxa_rethrow;__cxa_call_*;__cxa_bad_*;__clang_call_terminate;_ZSt9terminatev;"
        "_ZSt*__throw_*;_ZSt17rethrow_*;abort;exit;_exit;__assert_fail;__stack_chk_fail;*longjmp;__longjmp_chk;"
        "pthread_exit";
    const char *name = ct_sites_callee_name(call);
    if (ct_globs_match(ct_span_of(NEVER_RETURN), name))
        return CT_CALLEE_NEVER_RETURNS;
    if (strcmp(name, "__cyg_profile_func_enter") == 0)
        return CT_CALLEE_ENTRY_HOOK;
    if (strcmp(name, "__cyg_profile_func_exit") == 0)
        return CT_CALLEE_EXIT_HOOK;
    return strcmp(name, "__cxa_begin_catch") == 0 ? CT_CALLEE_BEGINS_CATCH : CT_CALLEE_ORDINARY;
}

uint32_t ct_sites_landing_depth(const struct ct_frames *frames, uint32_t depth, uintptr_t pc, enum ct_arrival arrival)
{
    if (!depth || !frames->at[depth].site->skips_exit_hooks)
        return depth;
    ct_lock();
    depth = ct_landing_depth(frames, depth, &(struct ct_landing_query){pc, arrival, classify});
    ct_unlock();
    return depth;
}
