#include "preload/probes/libcalls/skipped.h"

#include "common/base/arena.h"
#include "common/base/glob.h"
#include "common/base/map.h"
#include "common/format/trace/trace.h"
#include "preload/output/notes.h"

bool ct_import_needs_real_caller(const char *symbol)
{
    return ct_globs_match(ct_span_of("dlopen;dlmopen;dlsym;dlvsym"), symbol);
}

bool ct_import_is_unsafe(const char *symbol)
{
    static const char UNSAFE[] =
        /* They return twice, or to another stack. */
        "setjmp;_setjmp;sigsetjmp;__sigsetjmp;vfork;__vfork;clone;__clone;_ITM_beginTransaction;"
        "getcontext;setcontext;swapcontext;*_fcontext;__morestack*;"
        /* They leave frames, which has to be charged to their caller. */
        "longjmp;_longjmp;siglongjmp;__longjmp_chk;"
        "__cxa_throw;__cxa_rethrow;__cxa_begin_catch;__pthread_unwind_next;_Unwind_*;"
        /* They ask who called them. */
        "dl_iterate_phdr;_dl_*;backtrace;unw_*;_Ux86_64_*;_ULx86_64_*;_Uaarch64_*;"
        "_ULaarch64_*;mcount;_mcount;__fentry__;__?san_*;__hwasan_*;__ubsan_*;__sanitizer_*;"
        /* The linker rewrites the code around its calls. */
        "__tls_get_addr";
    return ct_globs_match(ct_span_of(UNSAFE), symbol) || ct_import_needs_real_caller(symbol);
}

bool ct_import_is_glue(const char *symbol)
{
    static const char GLUE[] = "__libc_start_main;__cxa_finalize;__gmon_start__;_ITM_*registerTMCloneTable;"
                               "__g??_personality_v0;__cyg_profile_func_*;calltime_serve";
    return ct_globs_match(ct_span_of(GLUE), symbol);
}

struct skipped {
    const struct skipped *older;
    enum ct_skip_reason reason;
    char symbol[];
};

static const struct skipped *newest;

static void publish(const struct skipped *skipped)
{
    struct ct_note note = {.kind = CT_NOTE_SKIPPED_IMPORT, .module = CT_NO_MODULE, .value = skipped->reason};
    ct_notes_write_text(note, skipped->symbol);
}

void ct_skipped_add(const char *symbol, enum ct_skip_reason reason)
{
    static struct ct_map by_hash;
    size_t length = strlen(symbol) < CT_MAX_NAME_BYTES ? strlen(symbol) : CT_MAX_NAME_BYTES - 1;
    uint64_t hash = ct_hash_word(ct_hash_bytes(symbol, length) + reason) | 1;
    struct skipped *skipped = ct_map_find(&by_hash, hash) ? NULL : ct_arena_take(sizeof *skipped + length + 1);
    if (!skipped)
        return;
    skipped->older = newest;
    skipped->reason = reason;
    memcpy(skipped->symbol, symbol, length);
    __atomic_store_n(&newest, skipped, __ATOMIC_RELEASE);
    ct_map_put(&by_hash, hash, skipped);
    publish(skipped);
}

void ct_skipped_publish(void)
{
    for (const struct skipped *skipped = newest; skipped; skipped = skipped->older)
        publish(skipped);
}
