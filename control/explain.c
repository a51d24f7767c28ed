#include "control/explain.h"

#include "common/base/debug_file.h"
#include "common/base/glob.h"
#include "common/base/names/naming.h"
#include "common/base/names/near.h"
#include "common/base/names/symbol_index.h"
#include "common/format/trace/trace.h"
#include "control/say.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* What can be told from the file that was run. */
struct program {
    const char *name; /* as it was typed */
    char *path;       /* or NULL */
    struct ct_elf elf;
    struct ct_elf debug_file;
    struct ct_symbol_index symbols;
};

static struct program open_program(const char *name)
{
    struct program program = {.name = name, .path = g_find_program_in_path(name)};
    if (!program.path)
        return program;
    program.elf = ct_elf_map(program.path);
    program.debug_file = ct_debug_file_find(
        &(struct ct_debug_search){&program.elf, program.path, ct_elf_build_id(&program.elf), .wants_symbols = true});
    ct_symbol_index_add_file(&program.symbols, &program.elf);
    ct_symbol_index_add_file(&program.symbols, &program.debug_file);
    return program;
}

static void close_program(struct program *program)
{
    ct_symbol_index_clear(&program->symbols);
    ct_elf_unmap(&program->debug_file);
    ct_elf_unmap(&program->elf);
    g_free(program->path);
}

static bool is_linked_statically(const struct program *program)
{
    return ct_elf_contents_named(&program->elf, ".text").length &&
           !ct_elf_contents_named(&program->elf, ".interp").length;
}

static bool is_script(const struct program *program)
{
    return program->elf.file.length >= 2 && memcmp(program->elf.file.chars, "#!", 2) == 0;
}

static bool is_stripped(const struct program *program)
{
    return program->elf.section_count && !program->symbols.full.links;
}

static bool has_hooks(const struct program *program)
{
    static const char hook[] = "__cyg_profile_func_enter";
    struct ct_span imports = ct_elf_contents_named(&program->elf, ".dynstr");
    return imports.length && memmem(imports.chars, imports.length, hook, sizeof hook);
}

/* Returns "setuid", "setgid" or NULL. The kernel ignores those bits on a script. */
static const char *privilege_of(const struct program *program)
{
    struct stat status;
    if (!program->path || is_script(program) || stat(program->path, &status) != 0)
        return NULL;
    if (status.st_mode & S_ISUID && status.st_uid != getuid())
        return "setuid";
    return status.st_mode & S_ISGID && status.st_gid != getgid() ? "setgid" : NULL;
}

static bool patches_only_pads(void)
{
    struct utsname system;
    return uname(&system) == 0 && !g_str_equal(system.machine, "x86_64");
}

static bool is_printable(const char *word)
{
    if (!g_utf8_validate(word, -1, NULL))
        return false;
    while (*word && !g_unichar_iscntrl(g_utf8_get_char(word)))
        word = g_utf8_next_char(word);
    return !*word;
}

/* Appends a space, and the word as a shell must be given it. */
static void append_word(GString *command, const char *word)
{
    static const char PLAIN[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%";
    if (is_printable(word)) {
        g_autofree char *quoted = *word && !word[strspn(word, PLAIN)] ? g_strdup(word) : g_shell_quote(word);
        g_string_append_printf(command, " %s", quoted);
        return;
    }
    g_string_append(command, " $'");
    for (; *word; word++) {
        if (g_ascii_isprint(*word) && !strchr("'\\", *word))
            g_string_append_c(command, *word);
        else
            g_string_append_printf(command, "\\%03o", (unsigned char)*word);
    }
    g_string_append_c(command, '\'');
}

/* --patch comes after the user's options, so that it replaces a --patch off. */
static void print_patching_command(const struct ct_run_options *options)
{
    g_autoptr(GString) command = g_string_new("   ");
    append_word(command, program_invocation_name);
    g_string_append(command, " run");
    for (int i = 0; i < options->typed_count; i++)
        append_word(command, options->typed[i]);
    g_string_append(command, " --patch '*' --");
    for (char **word = options->program; *word; word++)
        append_word(command, *word);
    fprintf(stderr, "%s\n", command->str);
}

static void offer_patching(const struct program *program, const struct ct_run_options *options)
{
    ct_fail(0, "nothing was recorded: %s. To record the program as it is:",
            options->settings.patches_nothing ? "patching is off"
                                              : "no function built with calltime flags or -finstrument-functions ran");
    print_patching_command(options);
    if (is_script(program))
        ct_fail(0,
                "%s is a script, so that records its interpreter and all that it starts; --patch 'module:NAME' "
                "chooses one program",
                program->name);
    else if (is_stripped(program))
        ct_fail(0, "%s is stripped, so most functions will show as addresses until its debug symbols are installed",
                program->name);
}

/* If none matches, near holds the names that come closest. */
static bool some_function_matches(struct program *program, struct ct_near_names *near)
{
    static char symbols[CT_MAX_NAME_BYTES];
    static char buffer[2 * CT_MAX_NAME_BYTES];
    const struct ct_symbol_table *table = is_stripped(program) ? &program->symbols.exported : &program->symbols.full;
    for (uint32_t i = 0; i < table->count; i++) {
        const Elf64_Sym *symbol = &table->symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF)
            continue;
        struct ct_named function = {ct_symbols_at(&program->symbols, symbol->st_value, symbols, sizeof symbols),
                                    ct_path_file_name(program->path), symbol->st_value};
        struct ct_span spellings = ct_named_spell(&function, buffer, sizeof buffer);
        if (ct_named_matches(&function, spellings, near->selector))
            return true;
        ct_near_consider(near, spellings, function.module);
    }
    return false;
}

static void explain_glob(struct program *program, struct ct_span glob)
{
    struct ct_span module;
    struct ct_near_names near = {.selector = glob};
    int length = (int)glob.length;
    if (ct_selector_is_module(glob, &module))
        ct_fail(0, "%.*s goes by a whole file name, such as libz.so.1; libc and the loader are never patched", length,
                glob.chars);
    else if (!program->elf.section_count || ct_span_is(glob, "*"))
        ct_fail(0, "%.*s does not reach the libraries in the system's folders; module:NAME does", length, glob.chars);
    else if (some_function_matches(program, &near))
        ct_fail(0, "%.*s matches in %s, but such a function may be inlined into its callers, or unsafe to patch",
                length, glob.chars, program->name);
    else
        ct_fail(0, "%.*s matches no function of %s%s", length, glob.chars, program->name,
                is_stripped(program) ? ", which is stripped; '*' needs no names"
                : near.count         ? ct_near_question(&near).chars
                                     : "; a library in a system folder needs module:NAME");
}

static void explain_patching(struct program *program, struct ct_span globs)
{
    ct_fail(0, "nothing was recorded: no function that --patch chose was patched and then called");
    if (patches_only_pads())
        ct_fail(0, "this processor needs pads: build with $(calltime flags)");
    while (globs.length) {
        struct ct_span glob = ct_span_trim(ct_span_split(&globs, ';'));
        if (glob.length)
            explain_glob(program, glob);
    }
}

void ct_explain_empty_recording(const struct ct_run_options *options)
{
    g_autofree char *output = g_strndup(options->settings.output.chars, options->settings.output.length);
    g_autofree char *folder = g_path_get_dirname(output);
    if (g_str_equal(output, "/dev/null"))
        return;
    struct program program = open_program(options->program[0]);
    if (!strchr(folder, '%') && access(folder, W_OK) != 0)
        ct_fail(0, "nothing was recorded: %s cannot be written", output);
    else if (is_linked_statically(&program))
        ct_fail(0, "nothing was recorded: %s is linked statically, so LD_PRELOAD cannot reach it", program.name);
    else if (privilege_of(&program))
        ct_fail(0, "nothing was recorded: %s is %s, so the loader ignores LD_PRELOAD", program.name,
                privilege_of(&program));
    else if (options->settings.patch.length)
        explain_patching(&program, options->settings.patch);
    else if (has_hooks(&program))
        ct_fail(0, "nothing was recorded: %s made no instrumented call, or could not write %s", program.name, output);
    else if (patches_only_pads() && !options->settings.patches_nothing)
        ct_fail(
            0,
            "nothing was recorded: this processor needs pads or -finstrument-functions; build with $(calltime flags)");
    else
        offer_patching(&program, options);
    close_program(&program);
}
