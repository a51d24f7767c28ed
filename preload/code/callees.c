#include "preload/code/callees.h"

#include "common/base/glob.h"
#include "preload/code/modules.h"
#include "preload/host/dynamic.h"
#include "preload/host/features.h"
#include "preload/host/lock.h"

const char *ct_callee_name(const struct ct_instruction *call)
{
    const char *stood_for = ct_features_symbol_of_code(call->target);
    if (stood_for)
        return stood_for;
    struct ct_module *module = ct_module_at(call->target ? call->target : call->target_slot);
    const char *name = module && call->target ? ct_module_symbol(module, call->target).name : "";
    bool may_be_stub = !*name || ct_globs_match(ct_span_of("*$plt*"), name); /* as mold names them */
    uintptr_t slot = module && call->target && may_be_stub ? ct_cpu_stub_slot(call->target) : call->target_slot;
    const char *import = NULL;
    CT_FOR_FEATURES_WITH(symbol_of_slot, feature)
    if (slot && !import)
        import = feature->symbol_of_slot(slot);
    if (!import && slot && module)
        import = ct_relocations_symbol_at(module->object, slot);
    return import ? import : name;
}

static enum ct_callee classify(const struct ct_instruction *call)
{
    static const char NEVER_RETURN[] =
        "__cxa_throw;__cxa_rethrow;__cxa_call_*;__cxa_bad_*;__clang_call_terminate;_ZSt9terminatev;"
        "_ZSt*__throw_*;_ZSt17rethrow_*;abort;exit;_exit;__assert_fail;__stack_chk_fail;*longjmp;__longjmp_chk;"
        "pthread_exit";
    const char *name = ct_callee_name(call);
    if (ct_globs_match(ct_span_of(NEVER_RETURN), name))
        return CT_CALLEE_NEVER_RETURNS;
    if (strcmp(name, "_Unwind_Resume") == 0)
        return CT_CALLEE_RESUMES_UNWINDING;
    if (strcmp(name, "__cyg_profile_func_enter") == 0)
        return CT_CALLEE_ENTRY_HOOK;
    if (strcmp(name, "__cyg_profile_func_exit") == 0)
        return CT_CALLEE_EXIT_HOOK;
    return strcmp(name, "__cxa_begin_catch") == 0 ? CT_CALLEE_BEGINS_CATCH : CT_CALLEE_ORDINARY;
}

uint32_t ct_callees_landing_depth(const struct ct_frames *frames, uint32_t depth, uintptr_t pc, enum ct_arrival arrival)
{
    if (!depth || !frames->at[depth].site->skips_exit_hooks)
        return depth;
    ct_lock();
    depth = ct_landing_depth(frames, depth, &(struct ct_landing_query){pc, arrival, classify});
    ct_unlock();
    return depth;
}

bool ct_callees_is_cleanup(const struct ct_site *site, uintptr_t pc)
{
    ct_lock();
    struct ct_range code = ct_module_code_at(ct_module_at(pc), pc);
    bool is_cleanup = ct_landing_is_cleanup(site, &(struct ct_landing_query){pc, CT_ARRIVAL_UNSEEN, classify}, code);
    ct_unlock();
    return is_cleanup;
}
