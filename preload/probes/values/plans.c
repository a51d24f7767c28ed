#include "preload/probes/values/plans.h"

#include "common/base/arena.h"
#include "preload/code/levels.h"
#include "preload/code/selectors.h"
#include "preload/engine/hooks.h"
#include "preload/host/environment.h"
#include "preload/host/warn.h"
#include "preload/output/notes.h"
#include "preload/probes/values/planner.h"
#include "preload/record/capture.h"

/* The first plan gives a function its signature, by which the report reads the values from all its sites. */
struct function_values {
    const struct ct_site_plan *first;
    uint8_t result_kind;
    uint8_t result_bytes;
    size_t signature_bytes;
    char signature[];
};

static struct ct_map values_by_function;

static bool may_warn(void)
{
    static bool has_warned;
    return !__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED);
}

static void write_signature(const struct ct_function *function, const struct function_values *values)
{
    ct_notes_write((struct ct_note){.kind = CT_NOTE_SIGNATURE, .id = function->id},
                   (struct ct_span){values->signature, values->signature_bytes}, ct_span_of(""));
}

static void publish(const struct ct_function *function)
{
    const struct function_values *values = ct_map_find(&values_by_function, function->id);
    if (values)
        write_signature(function, values);
}

static bool has_register(const struct ct_site *site, unsigned number)
{
    return site->is_diverted ? number < CT_GENERAL_REGISTERS || number - CT_DWARF_FIRST_FLOAT < CT_FLOAT_ARGUMENTS
                             : ct_cpu_saves_register(number);
}

static bool has_base(const struct ct_site *site, struct ct_place place)
{
    if (place.base != CT_BASE_CFA)
        return place.base == CT_BASE_ZERO || has_register(site, place.base);
    /* A realigned frame keeps a copy of its return address, and the frame pointer leads to that. Only the arguments on
     * the caller's side are then counted from the real CFA. */
    return site->cfi.kind == CT_CFI_FRAME ||
           (site->cfi.kind == CT_CFI_LAST_FRAME && !site->container.start && place.offset < 0);
}

/* Leaves the padding of bound as it is. */
static void bind(struct ct_place *bound, const struct ct_place *place, const struct ct_site *site,
                 const struct ct_module *module)
{
    bool is_in_module = place->base == CT_BASE_LOAD_BIAS;
    bound->base = is_in_module ? CT_BASE_ZERO : place->base;
    bound->offset = (int64_t)(place->offset + (is_in_module ? module->loaded.dlpi_addr : 0));
    bound->value_kind = place->value_kind;
    bound->size_bytes = place->size_bytes;
    bool is_readable = has_base(site, *bound) && ct_capture_can_hold(place->value_kind, place->size_bytes);
    bound->kind = is_readable ? place->kind : CT_PLACE_NOWHERE;
}

/* A plan is never freed, since a hook may be reading it. So equal plans are kept once, and the sites of a library that
 * is loaded again take no more memory. */
static const struct ct_site_plan *share_plan(const struct ct_site_plan *plan, size_t size_bytes)
{
    static struct ct_map by_hash;
    uint64_t hash = ct_hash_bytes((const char *)plan, size_bytes);
    struct ct_site_plan *kept = ct_map_find(&by_hash, hash);
    if (kept && kept->parameter_count == plan->parameter_count && memcmp(kept, plan, size_bytes) == 0)
        return kept;
    if (!(kept = ct_arena_take(size_bytes)))
        return NULL;
    ct_map_put(&by_hash, hash, memcpy(kept, plan, size_bytes));
    return kept;
}

static const struct ct_site_plan *keep_plan(const struct ct_plan *plan, const struct ct_site *site,
                                            const struct ct_module *module)
{
    union {
        struct ct_site_plan plan;
        char room[sizeof(struct ct_site_plan) + sizeof plan->parameters];
    } draft;
    struct ct_site_plan *bound = memset(&draft, 0, sizeof draft); /* the padding is compared too */
    bound->parameter_count = plan->parameter_count;
    for (uint32_t i = 0; i < plan->parameter_count; i++) {
        struct ct_place *place = &bound->parameters[i];
        bind(place, &plan->parameters[i], site, module);
        bound->most_bytes +=
            place->kind == CT_PLACE_NOWHERE ? 1 : ct_capture_most_bytes(place->value_kind, place->size_bytes);
    }
    if (plan->returns_by_convention && site->cfi.kind == CT_CFI_FRAME &&
        ct_capture_can_hold(plan->result_kind, plan->result_bytes)) {
        bound->result_kind = plan->result_kind;
        bound->result_bytes = plan->result_bytes;
    }
    return share_plan(bound, sizeof *bound + plan->parameter_count * sizeof *bound->parameters);
}

static bool adopt_signature(struct ct_function *function, const struct ct_plan *plan, const struct ct_site_plan *kept)
{
    struct function_values *values = ct_arena_take(sizeof *values + plan->signature_bytes);
    if (!values)
        return false;
    *values = (struct function_values){kept, plan->result_kind, plan->result_bytes, plan->signature_bytes};
    memcpy(values->signature, plan->signature, plan->signature_bytes);
    /* The note comes first, so that no forked child has a signature that its parent has not written. */
    write_signature(function, values);
    return ct_map_put(&values_by_function, function->id, values);
}

/* Two units can describe one function differently. */
static bool fits_signature(const struct function_values *values, const struct ct_plan *plan)
{
    if (plan->parameter_count != values->first->parameter_count || plan->result_kind != values->result_kind ||
        plan->result_bytes != values->result_bytes)
        return false;
    for (uint32_t i = 0; i < plan->parameter_count; i++)
        if (plan->parameters[i].value_kind != values->first->parameters[i].value_kind ||
            plan->parameters[i].size_bytes != values->first->parameters[i].size_bytes)
            return false;
    return true;
}

static bool make_plan(const struct ct_site *site, const struct ct_function *function, const struct ct_module *module,
                      struct ct_plan *plan)
{
    const char *fault = ct_planner_fault();
    if (fault) {
        if (may_warn())
            ct_warn("CALLTIME_VALUES: ", fault, "; calls are timed without their values", NULL);
        return false;
    }
    uintptr_t bias = module->loaded.dlpi_addr;
    struct ct_plan_request request = {
        .path = module->path,
        .file = module->symbols.file,
        .file_bytes = module->symbols.file_bytes,
        .module = module->id,
        .hook_return = site->is_diverted ? 0 : site->address - bias,
        .function = function->module == module ? function->address : 0,
        .symbol = function->symbol,
        .is_global = ct_module_symbol(module, site->function).is_global,
    };
    enum ct_plan_outcome outcome = ct_planner_ask(&request, plan);
    /* No flag of the user's would describe what a system header had inlined. */
    bool is_avoidable = outcome == CT_PLAN_NO_DEBUG_INFO ||
                        (outcome == CT_PLAN_UNKNOWN_FUNCTION && request.function && !site->is_known_inlined);
    if (is_avoidable && may_warn())
        ct_warn("CALLTIME_VALUES: ", module->path, " has no debug info for ",
                *function->symbol ? function->symbol : "its functions",
                " (compile with -g); such calls are timed without their values", NULL);
    return outcome == CT_PLAN_MADE;
}

/* Such a site stands for a GOT slot, and not for the start of its container. */
static bool is_import(const struct ct_site *site)
{
    return site->is_diverted && site->function != site->container.start;
}

static void plan_site(struct ct_site *site, const struct ct_module *module)
{
    struct ct_function *function = site->callee;
    const struct function_values *values = ct_map_find(&values_by_function, function->id);
    struct ct_plan plan;
    if (!module || is_import(site) || !ct_function_matches_any(function, ct_environment.settings.values) ||
        !make_plan(site, function, module, &plan) || (values && !fits_signature(values, &plan)))
        return;
    const struct ct_site_plan *kept = keep_plan(&plan, site, module);
    if (!kept || (!values && !adopt_signature(function, &plan, kept)))
        return;
    __atomic_store_n(&site->plan, kept, __ATOMIC_RELEASE);
    ct_levels_update_site(site, function);
}

static bool chooses(struct ct_function *function)
{
    return ct_function_matches_any(function, ct_environment.settings.values);
}

static bool load(void)
{
    if (!ct_environment.settings.values.length)
        return false;
    ct_planner_load();
    ct_hook_saves_registers = true;
    return true;
}

const struct ct_feature ct_values_feature = {
    .load = load,
    .module_unloaded = ct_planner_forget,
    .function_published = publish,
    .site_added = plan_site,
    .chooses = chooses,
};
