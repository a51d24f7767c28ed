#include "plugins/values/parameter.h"

#include "plugins/values/location.h"
#include "plugins/values/types.h"

bool ct_parameter_is_immutable(const struct ct_parameter *parameter)
{
    return ct_die_holder(parameter->declared, DW_AT_artificial) ||
           ct_type_is_immutable(ct_die_type(parameter->declared));
}

bool ct_parameter_is_number(const struct ct_parameter *parameter)
{
    return parameter->type.size_bytes && parameter->type.kind != CT_VALUE_POINTER &&
           parameter->type.kind != CT_VALUE_STRING;
}

bool ct_parameter_is_promoted(const struct ct_parameter *parameter, const struct ct_declaration *declaration)
{
    return parameter->type.kind == CT_VALUE_FLOAT && parameter->type.size_bytes == sizeof(float) &&
           !ct_die_holder(declaration->die, DW_AT_prototyped) && ct_type_is_from_c(declaration->die);
}

static struct ct_place place_of(const struct ct_parameter *parameter, const struct ct_copy *copy, uint64_t address)
{
    unsigned size_bytes = parameter->type.size_bytes;
    return size_bytes ? ct_location_at(parameter->instance, copy->container, address, size_bytes).place : CT_NOWHERE;
}

bool ct_parameter_may_be_confused(const struct ct_parameter *parameter, const struct ct_declaration *declaration,
                                  const struct ct_copy *copy, uint64_t address)
{
    struct ct_place origin = place_of(parameter, copy, address);
    for (unsigned i = 0; i < declaration->count; i++) {
        const struct ct_parameter *other = &declaration->parameters[i];
        if (other == parameter)
            continue;
        struct ct_place rival = place_of(other, copy, address);
        if (rival.kind ? ct_place_same_origin(rival, origin) && rival.offset == origin.offset
                       : !ct_parameter_is_number(other))
            return true;
    }
    return false;
}

struct ct_place ct_parameter_unless_preemptible(const struct ct_parameter *parameter, const struct ct_elf *file,
                                                struct ct_place place)
{
    if (place.base != CT_BASE_LOAD_BIAS)
        return place;
    bool is_literal = place.kind == CT_PLACE_VALUE && parameter->type.kind == CT_VALUE_STRING &&
                      ct_elf_constant_at(file, place.offset, 0).length;
    return is_literal ? place : CT_NOWHERE;
}
