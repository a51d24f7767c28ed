#include "preload/probes/entries/runtimes.h"

static bool starts_with(const char *symbol, const char *prefix)
{
    while (*prefix && *prefix == *symbol)
        prefix++, symbol++;
    return !*prefix;
}

static bool starts_with_any(const char *symbol, const char *const *prefixes)
{
    while (*prefixes && !starts_with(symbol, *prefixes))
        prefixes++;
    return *prefixes;
}

bool ct_runtimes_is_sanitizer(const char *symbol)
{
    static const char *const INSIDES[] = {
        "__interceptor_", "___interceptor_", "_ZN11__sanitizer", "_ZN14__interception", "_ZN6__asan", "_ZN6__tsan",
        "_ZN6__msan",     "_ZN6__lsan",      "_ZN7__ubsan",      "_ZN8__hwasan",        NULL};
    return symbol[0] == '_' && starts_with_any(symbol, INSIDES);
}

bool ct_runtimes_is_system(const char *symbol)
{
    /* clang-format off */
    static const char *const RESERVED[] = {
        "_dl_", "__x86_", "__llvm_retpoline", "__cyg_profile_func_", "__fentry__", "_mcount", "__xray_", "_ZN6__xray",
        "_Unwind_", "__unw_", "_ZN9libunwind", "_ULx86_64_", "_Ux86_64_", "_ULaarch64_", "_Uaarch64_",
        "__gxx_personality_", "__gcc_personality_", "__sanitizer_", "__asan", "__tsan", "__msan", "__lsan", "__ubsan",
        "__hwasan", NULL};
    static const char *const PLAIN[] = {
        "uw_init_context_1", "uw_update_context", "uw_install_context_1", "uw_frame_state_for", "execute_cfa_program",
        "execute_stack_op", "read_encoded_value_with_base", "find_fde_tail", "unwind_phase2", "rust_eh_personality",
        NULL};
    /* clang-format on */
    return starts_with_any(symbol, symbol[0] == '_' ? RESERVED : PLAIN);
}

static enum ct_runtime runtime_named_in(const struct ct_symbol_table *table)
{
    for (const Elf64_Sym *symbol = table->symbols; symbol && symbol < table->symbols + table->count; symbol++) {
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_name >= table->strings.length)
            continue;
        const char *name = table->strings.chars + symbol->st_name;
        if (starts_with(name, "caml_start_program") || starts_with(name, "caml_plugin_header"))
            return CT_RUNTIME_OCAML;
        if (starts_with(name, "_ZN2v8"))
            return CT_RUNTIME_V8;
        if (starts_with(name, "__morestack"))
            return CT_RUNTIME_SPLIT_STACKS;
    }
    return CT_RUNTIME_NONE;
}

enum ct_runtime ct_runtime_of(const struct ct_module *module)
{
    static struct ct_map by_file;
    const struct ct_symbols *symbols = &module->symbols;
    enum ct_runtime runtime = (uintptr_t)ct_map_find(&by_file, module->id);
    if (runtime)
        return runtime;
    if (ct_elf_contents_named(&symbols->elf, ".go.buildinfo").chars ||
        ct_elf_contents_named(&symbols->elf, ".gopclntab").chars)
        runtime = CT_RUNTIME_GO;
    else if (ct_elf_contents_named(&symbols->elf, ".note.GNU-split-stack").chars)
        runtime = CT_RUNTIME_SPLIT_STACKS;
    else
        runtime = runtime_named_in(symbols->index.full.links ? &symbols->index.full : &symbols->index.exported);
    ct_map_put(&by_file, module->id, (void *)(uintptr_t)runtime);
    return runtime;
}

bool ct_runtime_manages(enum ct_runtime runtime, const struct ct_module *module, const struct ct_routine *routine)
{
    if (runtime == CT_RUNTIME_NONE || runtime == CT_RUNTIME_SPLIT_STACKS)
        return runtime == CT_RUNTIME_SPLIT_STACKS;
    const char *name = ct_module_symbol(module, routine->start).name;
    if (runtime == CT_RUNTIME_OCAML)
        return !routine->has_pad && (!*name || starts_with(name, "caml"));
    return !routine->has_fde || (runtime == CT_RUNTIME_V8 && starts_with(name, "Builtins_"));
}
