/* DWARF says where a parameter is, but a parameter is a variable, which may not hold the argument yet or may have been
 * assigned to. Each compiler's locations can be believed in different cases. In the other cases,
 * the machine code around the hook has to prove where the argument is. */
#include "plugins/values/places.h"

#include "common/base/cpu/cpu.h"
#include "plugins/values/compiler.h"
#include "plugins/values/follow.h"
#include "plugins/values/location.h"
#include "plugins/values/parameter.h"
#include "plugins/values/types.h"

struct hook_site {
    const struct ct_elf *file;
    const struct ct_copy *copy;
    const struct ct_declaration *declaration;
    uint64_t hook_return;
    struct ct_compiler compiler;
    bool is_inlined;
    bool is_original; /* the copy is at the function's own address, so it is not a clone or inlined */
    bool has_doubtful_slots;
    bool is_followed; /* moves records what the function did between its entry and the hook's return */
    struct ct_moves moves;
};

static struct ct_location locate(const struct hook_site *site, const struct ct_parameter *parameter, uint64_t address)
{
    return ct_location_at(parameter->instance, site->copy->container, address, parameter->type.size_bytes);
}

static bool holds_incoming(const struct hook_site *site, const struct ct_parameter *parameter, struct ct_place place)
{
    struct ct_place value = ct_moves_read(&site->moves, place);
    return ct_place_is_incoming(value) && ct_moves_is_whole(value, parameter->type.kind, parameter->type.size_bytes);
}

static bool is_untouched(const struct hook_site *site, struct ct_place slot)
{
    struct ct_place value = ct_moves_read(&site->moves, slot);
    return ct_place_is_incoming(slot) && ct_place_same_origin(value, slot) && value.size_bytes == slot.size_bytes;
}

static struct ct_place copy_of(const struct hook_site *site, const struct ct_parameter *parameter,
                               struct ct_place origin)
{
    origin.value_kind = parameter->type.kind;
    origin.size_bytes = parameter->type.size_bytes;
    bool is_promoted = ct_parameter_is_promoted(parameter, site->declaration);
    return site->is_followed && ct_place_is_incoming(origin) && !is_promoted ? ct_moves_find_copy(&site->moves, origin)
                                                                             : CT_NOWHERE;
}

/* gcc stores parameters before it calls the hook, and its location lists are exact within the call instruction. At the
 * return address, the lists already show the assignments of the function's first statement. */
static struct ct_place place_for_gcc(const struct hook_site *site, const struct ct_parameter *parameter)
{
    /* gcc merges two inlined copies that have the same code, and then describes the arguments of only one. */
    if (site->is_inlined && site->compiler.merges_tails)
        return CT_NOWHERE;
    bool is_clone = !site->is_inlined && !site->is_original;
    if (is_clone && ct_parameter_may_be_confused(parameter, site->declaration, site->copy, site->copy->entry))
        return CT_NOWHERE;
    struct ct_location location = locate(site, parameter, site->hook_return - 1);
    struct ct_place place = ct_parameter_unless_preemptible(parameter, site->file, location.place);
    if (site->has_doubtful_slots && place.base == CT_BASE_CFA)
        place = CT_NOWHERE;
    if (location.is_listed) {
        struct ct_place origin = locate(site, parameter, site->copy->entry).place;
        if (site->is_followed && origin.kind == CT_PLACE_MEMORY && is_untouched(site, origin))
            return origin;
        struct ct_place copy = copy_of(site, parameter, origin);
        return copy.kind ? copy : place;
    }
    /* A constant location may show a later assignment, except in a clone that was specialised for that constant. */
    if (ct_place_is_constant(place))
        return ct_parameter_is_immutable(parameter) || is_clone ? place : CT_NOWHERE;
    if (site->is_followed)
        return holds_incoming(site, parameter, place) ? place : CT_NOWHERE;
    return !site->compiler.is_optimised ||
                   (!site->is_inlined && place.kind == CT_PLACE_MEMORY && ct_place_is_incoming(place))
               ? place
               : CT_NOWHERE;
}

/* Unoptimised, clang calls the hook and then stores each argument in its slot, unless it came on the stack. */
static struct ct_place place_for_plain_clang(const struct hook_site *site, const struct ct_parameter *parameter)
{
    struct ct_location location = locate(site, parameter, site->hook_return);
    struct ct_place slot = location.place;
    if (location.is_listed || slot.kind != CT_PLACE_MEMORY)
        return CT_NOWHERE;
    if (!site->is_inlined &&
        (site->is_followed ? holds_incoming(site, parameter, slot) : ct_convention_is_above_frame(slot)))
        return slot;
    struct ct_place source = ct_follow_first_stored(site->file, site->hook_return, slot);
    /* Clearing all but one bit changes nothing only if the value is a bool already, as an incoming one is. */
    unsigned kind = site->is_inlined ? CT_VALUE_OTHER : parameter->type.kind;
    if (!ct_moves_is_whole(source, kind, parameter->type.size_bytes))
        return CT_NOWHERE;
    return site->is_followed && !holds_incoming(site, parameter, source) ? CT_NOWHERE : source;
}

/* The locations of an inlined copy begin after the hook, where the first statement's assignments may already have
 * replaced them. A location that began earlier belongs to the previous iteration of an unrolled loop. */
static struct ct_place place_for_inlined_clang(const struct hook_site *site, const struct ct_parameter *parameter)
{
    struct ct_location location = locate(site, parameter, site->hook_return);
    bool is_fresh = location.is_listed ? location.start == site->hook_return : ct_place_is_constant(location.place);
    return is_fresh && ct_parameter_is_immutable(parameter)
               ? ct_parameter_unless_preemptible(parameter, site->file, location.place)
               : CT_NOWHERE;
}

/* Whether DWARF derives the parameter from the argument that was passed at origin. */
static bool is_confirmed(const struct hook_site *site, const struct ct_parameter *parameter, struct ct_place origin)
{
    if (origin.kind == CT_PLACE_VALUE && ct_place_same_origin(locate(site, parameter, site->copy->entry).input, origin))
        return true;
    for (uint64_t address = site->hook_return - 1; address <= site->hook_return; address++) {
        if (ct_place_same_origin(ct_moves_read(&site->moves, locate(site, parameter, address).input), origin))
            return true;
    }
    return false;
}

/* Finds where each argument is passed. After a parameter of an unknown shape, all later origins are unknown too. */
static void assign_origins(const struct ct_declaration *declaration, const struct ct_shape *result,
                           struct ct_place *origins)
{
    struct ct_convention convention = ct_convention_start(result);
    bool is_known = true;
    for (unsigned i = 0; i < declaration->count; i++) {
        struct ct_shape shape;
        is_known = is_known && ct_type_shape(ct_die_type(declaration->parameters[i].declared), &shape);
        origins[i] = is_known ? ct_convention_next(&convention, &shape) : CT_NOWHERE;
        origins[i].size_bytes = declaration->parameters[i].type.size_bytes;
    }
}

static bool are_all_confirmed(const struct hook_site *site, const struct ct_place *origins)
{
    for (unsigned i = 0; i < site->declaration->count; i++) {
        if (origins[i].size_bytes && !is_confirmed(site, &site->declaration->parameters[i], origins[i]))
            return false;
    }
    return true;
}

static bool find_origins(const struct hook_site *site, struct ct_place *origins)
{
    const struct ct_declaration *declaration = site->declaration;
    struct ct_shape result;
    if (!site->is_followed || !ct_function_has_usual_convention(declaration->die))
        return false;
    if (ct_type_shape(ct_die_type(declaration->die), &result)) {
        assign_origins(declaration, &result, origins);
        return true;
    }
    /* The result is `auto`, or a class that another unit describes. A hidden first argument may hold its address. */
    for (int is_indirect = false; is_indirect <= true; is_indirect++) {
        assign_origins(declaration, &(struct ct_shape){.is_indirect = is_indirect}, origins);
        if (are_all_confirmed(site, origins))
            return true;
    }
    return false;
}

/* If a pointer has no location, argument promotion may have replaced it by any number of the values behind it. */
static bool takes_one_register_each(const struct ct_declaration *declaration)
{
    for (unsigned i = 0; i < declaration->count; i++) {
        const struct ct_parameter *parameter = &declaration->parameters[i];
        if (!parameter->type.size_bytes ||
            (!ct_parameter_is_number(parameter) && !ct_die_has(parameter->instance, DW_AT_location)))
            return false;
    }
    return true;
}

/* When it optimises, clang can describe a parameter by the first value assigned to it, even at the function's entry.
 * So the calling convention must say where an argument came in, and the machine code must say where it went.
 *
 * A function that is instrumented after inlining may have lost parameters, and nothing marks that. So an origin needs
 * evidence. Either DWARF confirms it, or a later origin of the same kind (integer or floating-point), or else the code
 * uses the last argument register of that kind. */
static void place_by_convention(const struct hook_site *site, struct ct_place *places)
{
    struct ct_place origins[CT_MAX_PARAMETERS];
    if (!find_origins(site, origins))
        return;
    bool can_count = takes_one_register_each(site->declaration);
    struct evidence {
        bool has_later;
        bool is_intact;
    } integers = {0}, floats = {0};
    for (unsigned i = site->declaration->count; i--;) {
        const struct ct_parameter *parameter = &site->declaration->parameters[i];
        if (!parameter->type.size_bytes)
            continue;
        struct evidence *kind = parameter->type.kind == CT_VALUE_FLOAT ? &floats : &integers;
        bool is_on_stack = origins[i].kind == CT_PLACE_MEMORY;
        bool confirmed = is_confirmed(site, parameter, origins[i]);
        struct ct_place copy = copy_of(site, parameter, origins[i]);
        kind->is_intact |= can_count && (confirmed || (copy.kind && !is_on_stack && !kind->has_later));
        kind->has_later = true;
        /* Callers leave the slot of an unused parameter unwritten, and DWARF then gives it no location. */
        if (is_on_stack && confirmed)
            places[i] = is_untouched(site, origins[i]) ? origins[i] : copy;
        else if (!is_on_stack && copy.kind && (confirmed || kind->is_intact))
            places[i] = copy;
    }
}

/* Nothing is assigned to an immutable parameter, so its location at the entry is the argument's. */
static struct ct_place place_for_optimised_clang(const struct hook_site *site, const struct ct_parameter *parameter)
{
    return ct_parameter_is_immutable(parameter)
               ? copy_of(site, parameter, locate(site, parameter, site->copy->entry).place)
               : CT_NOWHERE;
}

/* A function passes its own address to the hooks, so the code at that address must follow the calling convention.
 * gcc's clones lie elsewhere and need not. When clang instruments after inlining, it may have dropped an unused result.
 */
static bool returns_by_convention(const struct hook_site *site, uint64_t function)
{
    const struct ct_copy *copy = site->copy;
    if (site->is_inlined || function != copy->entry || !ct_function_has_usual_convention(copy->container))
        return false;
    struct ct_value_type result = ct_type_classify(ct_die_type(site->declaration->die));
    return site->compiler.is_gcc || !site->compiler.is_optimised || !result.size_bytes ||
           ct_follow_sets_result(site->file, copy->entry, copy->entry_end, result.kind == CT_VALUE_FLOAT);
}

bool ct_places_find(struct ct_place *places, const struct ct_elf *file, const struct ct_plan_request *request,
                    const struct ct_copy *copy, const struct ct_declaration *declaration)
{
    struct ct_compiler compiler = ct_compiler_of(copy->container);
    struct hook_site site = {.file = file,
                             .copy = copy,
                             .declaration = declaration,
                             .hook_return = request->hook_return,
                             .compiler = compiler,
                             .is_inlined = copy->scope != copy->container};
    site.is_original = !site.is_inlined && (request->function == copy->entry || !request->function);
    site.has_doubtful_slots = ct_follow_has_doubtful_slots(file, copy->entry, compiler);
    site.is_followed = !site.is_inlined && ct_follow_entry(&site.moves, file, copy->entry, site.hook_return);

    __auto_type place_one = compiler.is_gcc          ? place_for_gcc
                            : !compiler.is_optimised ? place_for_plain_clang
                            : site.is_inlined        ? place_for_inlined_clang
                                                     : place_for_optimised_clang;
    for (unsigned i = 0; i < declaration->count; i++) {
        const struct ct_parameter *parameter = &declaration->parameters[i];
        places[i] = parameter->type.size_bytes ? place_one(&site, parameter) : CT_NOWHERE;
    }
    if (place_one == place_for_optimised_clang)
        place_by_convention(&site, places);
    for (unsigned i = 0; i < declaration->count; i++) {
        if (places[i].base < CT_BASE_ZERO && !ct_cpu_saves_register(places[i].base))
            places[i] = CT_NOWHERE;
    }
    return returns_by_convention(&site, request->function);
}
