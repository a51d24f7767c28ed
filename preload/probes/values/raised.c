#include "preload/probes/values/raised.h"

#include "common/base/map.h"
#include "common/format/trace/raised.h"

#include <stddef.h>
#include <stdint.h>

/* "GNUCC++" and "CLNGC++". A last byte of 1 means a dependent exception, as std::rethrow_exception() throws. */
#define GNU_CLASS 0x474E5543432B2B00
#define LLVM_CLASS 0x434C4E47432B2B00

struct type_info {
    const void *virtual_table;
    const char *name;
};

/* The Itanium ABI's __cxa_exception, which the thrown object follows. */
struct header {
    union {
        const struct type_info *type;
        const struct header *primary_object; /* in GNU's dependent exceptions; LLVM's repeat the type */
    };
    const void *destructor_and_handlers[4];
    int counts[2];
    const void *search_state[4];
    struct _Unwind_Exception unwind;
};

static const char *mangled_type(const struct _Unwind_Exception *exception)
{
    uint64_t family = exception->exception_class & ~1ULL;
    if (family != GNU_CLASS && family != LLVM_CLASS)
        return NULL;
    const struct header *header = (const struct header *)(exception + 1) - 1;
    if (exception->exception_class == GNU_CLASS + 1) {
        header = header->primary_object - 1;
        /* libcxxrt has GNU's classes with another layout. */
        if (header->unwind.exception_class != GNU_CLASS)
            return NULL;
    }
    const char *name = header->type ? header->type->name : NULL;
    /* gcc marks the names of types that are local to their unit. */
    return name && *name == '*' ? name + 1 : name;
}

/* A hash of the name, since its address can be another type's once a library is unloaded. It takes a word at a time. */
static uint64_t id_of(const char *name, size_t length)
{
    uint64_t hash = length;
    uint64_t word;
    for (; length >= sizeof word; name += sizeof word, length -= sizeof word) {
        memcpy(&word, name, sizeof word);
        hash = ct_hash_word(hash + word);
    }
    for (word = 0; length; length--)
        word = word << 8 | (uint8_t)*name++;
    return (ct_hash_word(ct_hash_word(hash + word)) >> 3) | (uint64_t)CT_RAISED_ID_MARK << CT_OPERAND_BITS;
}

static __attribute__((noinline, cold)) void log_slowly(struct ct_thread *thread, uint64_t id, const char *name,
                                                       uint32_t length)
{
    uint32_t operands[CT_RAISED_ID_OPERANDS + CT_LOG_EVENTS_FOR(CT_MAX_TYPE_BYTES)];
    uint32_t count = 0;
    operands[count++] = id >> CT_OPERAND_BITS;
    operands[count++] = id & ~CT_CODE_OPERAND;
    operands[count++] = length;
    for (uint32_t first = 0; first < length; first += CT_BYTES_PER_OPERAND)
        operands[count++] = ct_log_operand_at((const uint8_t *)name, length, first);
    ct_log_operands(thread, CT_OP_RAISED, operands, count);
}

/* Stands for a type in the thread's current chunk. A forked child numbers its streams and chunks anew. */
static uint64_t mark_of(const struct ct_thread *thread, const struct ct_lane *lane, uint64_t id)
{
    return id + ct_hash_word(ct_hash_word(thread->stream.image) + ct_log_chunk_key(lane));
}

void ct_raised_log(struct ct_transfer *transfer, const struct _Unwind_Exception *exception)
{
    const char *name = mangled_type(exception);
    size_t length = name ? strlen(name) : 0;
    if (!length || length > CT_MAX_TYPE_BYTES)
        return;
    uint64_t id = id_of(name, length);
    /* A mark may be set for a bundle that then fails. The slow path follows, and always logs the name. */
    uint64_t *slot = &transfer->thread->named_types[id % CT_NAMED_TYPES];
    if (!transfer->bundle) {
        log_slowly(transfer->thread, id, name, length);
        *slot = mark_of(transfer->thread, transfer->thread->lane, id);
        return;
    }
    struct ct_bundle *bundle = ct_transfer_stall(transfer);
    uint64_t mark = mark_of(transfer->thread, bundle->append->lane, id);
    ct_bundle_add(bundle, CT_CODE_OPERAND | (uint32_t)(id >> CT_OPERAND_BITS));
    ct_bundle_add(bundle, CT_CODE_OPERAND | (uint32_t)id);
    if (*slot == mark)
        ct_bundle_add(bundle, CT_OP_RAISED);
    else
        ct_bundle_values(bundle, CT_OP_RAISED, (const uint8_t *)name, length);
    *slot = mark;
}
