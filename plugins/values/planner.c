/* The plug-in's entry points. */
#include "common/base/debug_file.h"
#include "plugins/values/entry.h"
#include "plugins/values/follow.h"
#include "plugins/values/places.h"
#include "plugins/values/plan.h"
#include "plugins/values/signature.h"
#include "plugins/values/types.h"

#include <stdlib.h>

struct known_module {
    struct known_module *next;
    uint32_t id;
    struct ct_elf loaded; /* the runtime owns these bytes */
    struct ct_elf debug_file;
    struct ct_index *index; /* NULL if the module has no debug info */
};

static struct known_module *known_modules;

static struct known_module **link_to(uint32_t id)
{
    struct known_module **link = &known_modules;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

static struct known_module *module_for(const struct ct_plan_request *request)
{
    struct known_module **link = link_to(request->module);
    struct known_module *known = *link;
    if (!known && (known = *link = calloc(1, sizeof *known))) {
        known->id = request->module;
        known->loaded = ct_elf_parse((struct ct_span){request->file, request->file_bytes});
        known->debug_file = ct_debug_file_find(&(struct ct_debug_search){
            &known->loaded, request->path, ct_elf_build_id(&known->loaded), .must_copy = true});
        known->index = ct_index_open(known->debug_file.file.chars ? &known->debug_file : &known->loaded);
    }
    return known;
}

static void forget(uint32_t id)
{
    struct known_module **link = link_to(id);
    struct known_module *known = *link;
    if (!known)
        return;
    *link = known->next;
    ct_index_close(known->index);
    ct_elf_unmap(&known->debug_file);
    free(known);
}

static bool have_same_values(const struct ct_declaration *a, const struct ct_declaration *b)
{
    bool same = a->count == b->count;
    for (unsigned i = 0; same && i < a->count; i++) {
        same = a->parameters[i].type.kind == b->parameters[i].type.kind &&
               a->parameters[i].type.size_bytes == b->parameters[i].type.size_bytes;
    }
    return same;
}

static void fill_plan(struct ct_plan *plan, const struct ct_declaration *declaration, const struct ct_place *places)
{
    for (unsigned i = 0; i < declaration->count; i++) {
        const struct ct_parameter *parameter = &declaration->parameters[i];
        struct ct_place place = places[i].kind ? places[i] : CT_NOWHERE;
        place.value_kind = parameter->type.kind;
        place.size_bytes = parameter->type.size_bytes;
        if (!parameter->is_hidden)
            plan->parameters[plan->parameter_count++] = place;
    }
    if (declaration->has_more)
        plan->parameters[plan->parameter_count++] = (struct ct_place){.value_kind = CT_VALUE_VARIADIC};
    struct ct_value_type result = ct_type_classify(ct_die_type(declaration->die));
    plan->result_kind = result.kind;
    plan->result_bytes = result.size_bytes;
}

static bool plan_site(const struct known_module *known, const struct ct_plan_request *request, struct ct_plan *plan)
{
    bool is_patched = !request->hook_return;
    struct ct_copy copy = is_patched ? ct_copy_find_patched(known->index, request->function,
                                                            ct_follow_pad(&known->loaded, request->function))
                                     : ct_copy_find(known->index, request);
    struct ct_declaration here;
    struct ct_declaration original;
    bool has_here = ct_declaration_read(&here, known->index, copy.scope);
    bool has_original = ct_declaration_read(&original, known->index, copy.original);
    /* Each unit describes an inline function anew, but all sites must give one signature, so the original wins. */
    const struct ct_declaration *declaration = has_original ? &original : has_here ? &here : NULL;
    if (!declaration)
        return false;
    plan->signature = ct_signature_write(known->index, declaration, &plan->signature_bytes);
    struct ct_place places[CT_MAX_PARAMETERS] = {0};
    __auto_type find_places = is_patched ? ct_entry_find_places : ct_places_find;
    if (has_here && have_same_values(&here, declaration))
        plan->returns_by_convention = find_places(places, &known->loaded, request, &copy, &here);
    fill_plan(plan, declaration, places);
    return true;
}

static enum ct_plan_outcome make_plan(const struct ct_plan_request *request, struct ct_plan *plan)
{
    *plan = (struct ct_plan){0};
    const struct known_module *known = module_for(request);
    if (!known || !known->index)
        return CT_PLAN_NO_DEBUG_INFO;
    ct_dies_begin(ct_index_debug(known->index));
    bool is_made = plan_site(known, request, plan);
    return ct_dies_end() && is_made ? CT_PLAN_MADE : CT_PLAN_UNKNOWN_FUNCTION;
}

__attribute__((visibility("default"))) const struct ct_planner ct_planner = {
    .version = CT_VERSION,
    .stack_bytes = 256 << 10,
    .plan = make_plan,
    .forget = forget,
};
