#include "plugins/values/moves.h"

#include "common/base/cpu/cpu.h"

void ct_moves_start(struct ct_moves *moves)
{
    for (unsigned i = 0; i < CT_MAX_REGISTERS; i++)
        moves->registers[i] = ct_place_value(i, 0);
    moves->store_count = 0;
}

static struct ct_place sum_of(const struct ct_moves *moves, struct ct_place place)
{
    struct ct_place base = place.base < CT_MAX_REGISTERS ? moves->registers[place.base] : ct_place_value(place.base, 0);
    return ct_place_plus(base, place.offset);
}

struct ct_place ct_moves_slot_of(const struct ct_moves *moves, struct ct_place place)
{
    struct ct_place slot = ct_place_pointee(sum_of(moves, place));
    slot.size_bytes = place.size_bytes;
    return slot;
}

static struct ct_place load(const struct ct_moves *moves, struct ct_place slot)
{
    for (unsigned i = moves->store_count; slot.kind && i--;) {
        const struct ct_store *store = &moves->stores[i];
        int64_t distance = (uint64_t)store->slot.offset - slot.offset;
        if (store->slot.base != slot.base || distance >= slot.size_bytes || distance <= -store->slot.size_bytes)
            continue;
        if (distance < 0)
            return CT_NOWHERE;
        if (distance == 0)
            return ct_place_narrow(store->value, slot.size_bytes);
        slot.size_bytes = distance;
    }
    return slot;
}

struct ct_place ct_moves_read(const struct ct_moves *moves, struct ct_place place)
{
    if (place.kind == CT_PLACE_MEMORY)
        return load(moves, ct_moves_slot_of(moves, place));
    return place.kind ? ct_place_narrow(sum_of(moves, place), place.size_bytes) : CT_NOWHERE;
}

bool ct_moves_write(struct ct_moves *moves, struct ct_place place, struct ct_place value)
{
    value = ct_place_narrow(value, place.size_bytes);
    if (place.kind == CT_PLACE_VALUE) {
        moves->registers[place.base] = value;
        return true;
    }
    struct ct_place slot = place.kind ? ct_moves_slot_of(moves, place) : CT_NOWHERE;
    if (!slot.kind || moves->store_count == CT_MAX_STORES)
        return false;
    moves->stores[moves->store_count++] = (struct ct_store){slot, value};
    return true;
}

bool ct_moves_is_whole(struct ct_place value, unsigned value_kind, unsigned size_bytes)
{
    return value.kind && value.size_bytes >= size_bytes && (!value.value_kind || value.value_kind == value_kind);
}

static bool is_copy(struct ct_place value, struct ct_place origin)
{
    return ct_place_same_origin(value, origin) && ct_moves_is_whole(value, origin.value_kind, origin.size_bytes);
}

/* Expresses a stack slot as an offset from a callee-saved register that points into the same frame. */
static struct ct_place reach(const struct ct_moves *moves, struct ct_place slot)
{
    for (unsigned i = 0; i < CT_MAX_REGISTERS; i++) {
        struct ct_place pointee = ct_place_pointee(moves->registers[i]);
        if (ct_cpu_saves_register(i) && pointee.kind && pointee.base == slot.base)
            return ct_place_pointee(ct_place_value(i, (uint64_t)slot.offset - pointee.offset));
    }
    return CT_NOWHERE;
}

struct ct_place ct_moves_find_copy(const struct ct_moves *moves, struct ct_place origin)
{
    for (unsigned i = 0; i < CT_MAX_REGISTERS; i++) {
        if (ct_cpu_saves_register(i) && is_copy(moves->registers[i], origin))
            return ct_place_value(i, (uint64_t)origin.offset - moves->registers[i].offset);
    }
    for (unsigned i = 0; i < moves->store_count; i++) {
        struct ct_place slot = moves->stores[i].slot;
        struct ct_place value = load(moves, slot);
        bool is_in_frame = slot.base == CT_BASE_CFA || slot.base == CT_BASE_REALIGNED;
        if (is_in_frame && is_copy(value, origin) && value.offset == origin.offset)
            return reach(moves, slot);
    }
    return CT_NOWHERE;
}
