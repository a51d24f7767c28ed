/* The calling convention says where arguments are passed, but an optimiser that knows every caller need not follow it,
 * and DWARF does not describe all that it depends on. So each place needs a second witness: the parameter's location,
 * or code that reads the place. */
#include "plugins/values/entry.h"

#include "plugins/values/follow.h"
#include "plugins/values/location.h"
#include "plugins/values/parameter.h"
#include "plugins/values/types.h"

#include <string.h>

struct patched_entry {
    const struct ct_elf *file;
    const struct ct_plan_request *request;
    const struct ct_copy *copy;
    const struct ct_declaration *declaration;
    struct ct_compiler compiler;
    struct ct_range code;  /* from the end of the pad */
    bool may_be_rewritten; /* parameters may have been removed or replaced, and so may the result */
    bool has_doubtful_slots;
    bool is_contradicted; /* DWARF has some parameter in another place than its origin */
    struct ct_opening opening;
    struct ct_location stated[CT_MAX_PARAMETERS];
    struct ct_place origins[CT_MAX_PARAMETERS]; /* by the convention; nowhere if that does not say */
};

/* gcc changes a convention only in a clone, whose symbol has a suffix. clang changes that of any local function, which
 * with LTO may be an external one, and clang 14 leaves no mark. */
static bool may_be_rewritten(const struct patched_entry *entry)
{
    const char *symbol = entry->request->symbol;
    const char *suffix = strchr(symbol, '.');
    if (!entry->compiler.is_gcc)
        return !entry->request->is_global || suffix;
    /* LTO adds this one only to tell local functions apart. */
    if (suffix && strncmp(suffix, ".lto_priv.", strlen(".lto_priv.")) == 0)
        suffix = strchr(suffix + strlen(".lto_priv."), '.');
    return !*symbol || suffix;
}

/* Whether a location only comes true after the entry. clang's single location can be a register that the prologue
 * loads. */
static bool is_late(const struct patched_entry *entry, struct ct_location location)
{
    if (location.is_listed)
        return location.start < entry->copy->entry || location.start > entry->code.low;
    return location.input.kind == CT_PLACE_VALUE && location.input.base < CT_MAX_REGISTERS &&
           entry->opening.writes_register[location.input.base];
}

/* gcc's list starts with the place in which the argument came, for an empty range if the first statement assigns to
 * the parameter. clang's stack slots count from a frame that is yet to be set up, so they match no origin. */
static struct ct_location state(const struct patched_entry *entry, const struct ct_parameter *parameter)
{
    if (!parameter->type.size_bytes)
        return (struct ct_location){0};
    struct ct_location location =
        ct_location_at(parameter->instance, entry->copy->container, CT_FIRST_LOCATION, parameter->type.size_bytes);
    bool is_doubtful = entry->has_doubtful_slots && location.input.base == CT_BASE_CFA;
    return is_late(entry, location) || is_doubtful ? (struct ct_location){0} : location;
}

/* gcc does not say which classes C++ passes by address. */
static bool find_shape(const struct patched_entry *entry, Dwarf_Die type, struct ct_shape *shape)
{
    return ct_type_shape(type, shape) && (!entry->compiler.is_gcc || !ct_die_is_record(ct_type_plain(type)) ||
                                          ct_type_is_from_c(entry->declaration->die));
}

static void assign_origins(struct patched_entry *entry, const struct ct_shape *result)
{
    struct ct_convention convention = ct_convention_start(result);
    bool is_known = true;
    bool is_stack_known = true;
    entry->is_contradicted = false;
    for (unsigned i = 0; i < entry->declaration->count; i++) {
        const struct ct_parameter *parameter = &entry->declaration->parameters[i];
        Dwarf_Die type = ct_die_type(parameter->declared);
        struct ct_shape shape = {0};
        /* gcc declares hidden parameters for all the variants of a constructor at once. */
        is_known = is_known && (parameter->instance || !parameter->is_hidden) && find_shape(entry, type, &shape);
        struct ct_place origin = is_known ? ct_convention_next(&convention, &shape) : CT_NOWHERE;
        is_stack_known &=
            !shape.lacks_parts && !shape.has_own_alignment && !ct_die_has(ct_type_plain(type), DW_AT_alignment);
        entry->origins[i] = origin.kind == CT_PLACE_MEMORY && !is_stack_known ? CT_NOWHERE : origin;
        struct ct_place stated = entry->stated[i].place;
        entry->is_contradicted |=
            entry->origins[i].kind && ct_place_is_incoming(stated) && !ct_place_same_origin(stated, origin);
    }
}

static bool is_confirmed(const struct patched_entry *entry, unsigned i)
{
    return ct_place_is_incoming(entry->origins[i]) && ct_place_same_origin(entry->stated[i].input, entry->origins[i]);
}

/* Callers leave the place of an unused parameter unwritten, even that of a global function under clang. */
static bool is_passed(const struct patched_entry *entry, unsigned i)
{
    return is_confirmed(entry, i) || (!entry->is_contradicted && ct_opening_reads(&entry->opening, entry->origins[i]));
}

static void find_origins(struct patched_entry *entry)
{
    const struct ct_declaration *declaration = entry->declaration;
    struct ct_shape result;
    if (!ct_function_has_usual_convention(entry->copy->container) || !ct_type_is_from_c_family(declaration->die))
        return;
    if (find_shape(entry, ct_die_type(declaration->die), &result)) {
        assign_origins(entry, &result);
        return;
    }
    /* A hidden first argument may hold the result's address. The first general register that is stated settles that. */
    for (int is_indirect = false; is_indirect <= true; is_indirect++) {
        assign_origins(entry, &(struct ct_shape){.is_indirect = is_indirect});
        for (unsigned i = 0; i < declaration->count && !entry->is_contradicted; i++) {
            if (declaration->parameters[i].type.kind != CT_VALUE_FLOAT && is_confirmed(entry, i))
                return;
        }
    }
    memset(entry->origins, 0, sizeof entry->origins);
}

/* Unoptimised code stores each argument in the parameter's slot before all else, or leaves it where it came. */
static struct ct_place place_by_first_store(const struct patched_entry *entry, unsigned i)
{
    const struct ct_parameter *parameter = &entry->declaration->parameters[i];
    const struct ct_moves *moves = &entry->opening.moves;
    struct ct_location location =
        ct_location_at(parameter->instance, entry->copy->container, entry->copy->entry, parameter->type.size_bytes);
    if (location.is_listed || location.place.kind != CT_PLACE_MEMORY)
        return CT_NOWHERE;
    struct ct_place slot = ct_moves_slot_of(moves, location.place);
    if (ct_place_same_origin(slot, entry->origins[i]))
        return slot;
    for (const struct ct_store *store = moves->stores; store < moves->stores + moves->store_count; store++) {
        if (!ct_place_same_origin(store->slot, slot))
            continue;
        bool is_argument = !ct_place_is_incoming(slot) && ct_place_is_incoming(store->value) &&
                           ct_moves_is_whole(store->value, parameter->type.kind, parameter->type.size_bytes);
        return is_argument ? store->value : CT_NOWHERE;
    }
    return ct_place_is_incoming(slot) && !entry->origins[i].kind ? slot : CT_NOWHERE;
}

/* For a location that is known to be the argument's, and not that of a value which is assigned to the parameter. */
static struct ct_place as_stated(const struct patched_entry *entry, unsigned i)
{
    struct ct_place place = entry->stated[i].place;
    if (ct_place_is_constant(place))
        return ct_parameter_unless_preemptible(&entry->declaration->parameters[i], entry->file, place);
    return ct_place_is_incoming(place) ? place : CT_NOWHERE;
}

static bool has_rival(const struct patched_entry *entry, unsigned i)
{
    for (unsigned other = 0; other < entry->declaration->count; other++) {
        if (other != i && ct_place_same_origin(entry->stated[other].place, entry->stated[i].place))
            return true;
    }
    return false;
}

/* Under LTO, where the declaration is in another unit, a clone's list can lack the argument of a removed parameter. */
static bool lists_arguments_first(const struct patched_entry *entry)
{
    bool is_from_lto = ct_die_unit_offset(entry->copy->container) != ct_die_unit_offset(entry->declaration->die);
    return entry->compiler.has_views && !(entry->may_be_rewritten && is_from_lto);
}

static struct ct_place place_for_gcc(const struct patched_entry *entry, unsigned i)
{
    const struct ct_parameter *parameter = &entry->declaration->parameters[i];
    if (!entry->may_be_rewritten && entry->origins[i].kind)
        return is_passed(entry, i) ? entry->origins[i] : CT_NOWHERE;
    bool is_constant = ct_place_is_constant(entry->stated[i].place);
    if (is_constant && ct_parameter_is_immutable(parameter))
        return as_stated(entry, i);
    if (!lists_arguments_first(entry))
        return CT_NOWHERE;
    /* A part that was split off a function begins after some of its statements. */
    if (is_constant)
        return entry->may_be_rewritten && !strstr(entry->request->symbol, ".part") ? as_stated(entry, i) : CT_NOWHERE;
    bool is_confused = entry->may_be_rewritten
                           ? ct_parameter_may_be_confused(parameter, entry->declaration, entry->copy, CT_FIRST_LOCATION)
                           : has_rival(entry, i);
    return is_confused ? CT_NOWHERE : as_stated(entry, i);
}

/* If a parameter is removed, the last place of its kind falls out of use. Argument promotion could fill that again
 * with the values behind a pointer, which then has no location. The parts of a structure are not followed. */
static bool is_intact(const struct patched_entry *entry, unsigned i)
{
    const struct ct_parameter *parameters = entry->declaration->parameters;
    for (unsigned other = 0; other < entry->declaration->count; other++) {
        const struct ct_parameter *parameter = &parameters[other];
        bool is_same_kind = (parameter->type.kind == CT_VALUE_FLOAT) == (parameters[i].type.kind == CT_VALUE_FLOAT);
        bool can_shift = is_same_kind || entry->origins[i].kind == CT_PLACE_MEMORY;
        if (ct_parameter_is_number(parameter) ? can_shift && !is_passed(entry, other) : !is_confirmed(entry, other))
            return false;
    }
    return !entry->is_contradicted;
}

/* clang can describe a parameter by the first value assigned to it, even at the function's entry. */
static struct ct_place place_for_clang(const struct patched_entry *entry, unsigned i)
{
    if (is_passed(entry, i) && (!entry->may_be_rewritten || is_intact(entry, i)))
        return entry->origins[i];
    /* The prologue may load a register beyond where it can be followed. */
    struct ct_location stated = entry->stated[i];
    bool is_true_at_entry =
        stated.is_listed || ct_place_is_constant(stated.place) || ct_opening_reads(&entry->opening, stated.place);
    return is_true_at_entry && ct_parameter_is_immutable(&entry->declaration->parameters[i]) ? as_stated(entry, i)
                                                                                             : CT_NOWHERE;
}

/* A result is removed only if no caller uses it, which clang's LTO does even to unoptimised functions. gcc's callers
 * also keep their own values in any register that the function is known to spare. */
static bool returns_by_convention(const struct patched_entry *entry)
{
    struct ct_value_type result = ct_type_classify(ct_die_type(entry->declaration->die));
    bool is_float = result.kind == CT_VALUE_FLOAT;
    if (!result.size_bytes || !ct_function_has_usual_convention(entry->copy->container))
        return false;
    return !entry->may_be_rewritten ||
           ((!entry->compiler.is_gcc || ct_follow_writes_result(entry->file, entry->code, is_float)) &&
            ct_follow_caller_uses_result(entry->file, entry->request->function, is_float));
}

bool ct_entry_find_places(struct ct_place *places, const struct ct_elf *file, const struct ct_plan_request *request,
                          const struct ct_copy *copy, const struct ct_declaration *declaration)
{
    struct patched_entry entry = {.file = file,
                                  .request = request,
                                  .copy = copy,
                                  .declaration = declaration,
                                  .compiler = ct_compiler_of(copy->container)};
    entry.code = (struct ct_range){ct_follow_pad(file, request->function), copy->entry_end};
    entry.may_be_rewritten = may_be_rewritten(&entry);
    entry.has_doubtful_slots = ct_follow_has_doubtful_slots(file, copy->entry, entry.compiler);
    ct_follow_opening(&entry.opening, file, entry.code);
    for (unsigned i = 0; i < declaration->count; i++)
        entry.stated[i] = state(&entry, &declaration->parameters[i]);
    find_origins(&entry);

    __auto_type place_one = !entry.compiler.is_optimised ? place_by_first_store
                            : entry.compiler.is_gcc      ? place_for_gcc
                                                         : place_for_clang;
    for (unsigned i = 0; i < declaration->count; i++) {
        const struct ct_parameter *parameter = &declaration->parameters[i];
        bool is_readable = parameter->type.size_bytes && !ct_parameter_is_promoted(parameter, declaration);
        places[i] = is_readable ? place_one(&entry, i) : CT_NOWHERE;
    }
    return returns_by_convention(&entry);
}
