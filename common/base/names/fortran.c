#include "common/base/names/fortran.h"

#include "common/base/glob.h"

static const char MAIN[] = "MAIN__";

/* Both compilers put names in lower case, and use capitals to separate them. */
static struct ct_span take_name(const char **rest)
{
    struct ct_span name = {*rest, 0};
    for (char c; ((c = **rest) >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '$'; ++*rest)
        name.length++;
    return name;
}

/* __module_MOD_name, or __module.submodule_MOD_name. */
static bool demangle_gfortran(const char *rest, ct_piece_taker *take, void *context)
{
    struct ct_span module = take_name(&rest);
    if (*rest == '.') {
        take(module.chars, module.length, context);
        take("::", 2, context);
        rest++;
        module = take_name(&rest);
    }
    if (module.length < 2 || strncmp(rest - 1, "_MOD_", 5) != 0 || !rest[4])
        return false;
    take(module.chars, module.length - 1, context);
    take("::", 2, context);
    take(rest + 4, strlen(rest + 4), context);
    return true;
}

/* _Q, then a module (M), submodules (S), a host procedure (F) and blocks (B), and last the procedure (P). */
static bool demangle_flang(const char *rest, ct_piece_taker *take, void *context)
{
    while (*rest == 'M' || *rest == 'S' || *rest == 'F' || *rest == 'B') {
        bool is_block = *rest++ == 'B';
        struct ct_span scope = take_name(&rest);
        if (scope.length && !is_block) {
            take(scope.chars, scope.length, context);
            take("::", 2, context);
        }
    }
    if (*rest++ != 'P')
        return false;
    struct ct_span name = take_name(&rest);
    take(name.chars, strlen(name.chars), context);
    return name.length && (!*rest || *rest == '.');
}

bool ct_fortran_demangle(const char *symbol, ct_piece_taker *take, void *context)
{
    if (ct_fortran_is_main(symbol)) {
        take(MAIN, strlen(MAIN), context);
        return true;
    }
    if (strncmp(symbol, "__", 2) == 0)
        return demangle_gfortran(symbol + 2, take, context);
    return strncmp(symbol, "_Q", 2) == 0 && demangle_flang(symbol + 2, take, context);
}

bool ct_fortran_is_main(const char *symbol)
{
    return strcmp(symbol, MAIN) == 0 || strcmp(symbol, "_QQmain") == 0;
}

bool ct_fortran_may_be_external(const char *symbol)
{
    const char *rest = symbol;
    take_name(&rest);
    return *symbol >= 'a' && *symbol <= 'z' && rest[-1] == '_' && (!*rest || *rest == '.');
}

bool ct_fortran_is_source(const char *file_name)
{
    return ct_globs_match(ct_span_of("*.[fF];*.[fF][0-9][0-9];*.for;*.FOR;*.ftn;*.FTN;*.fpp;*.FPP;FIRModule"),
                          file_name);
}

bool ct_fortran_is_runtime(const char *symbol)
{
    return ct_globs_match(ct_span_of("_gfortran_*;_FortranA*"), symbol);
}
