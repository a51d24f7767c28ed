/* From symbols to names, and from globs to functions. */
#include "common/base/demangle.h"
#include "common/base/glob.h"
#include "common/base/names/naming.h"
#include "common/base/names/near.h"

#include <criterion/criterion.h>

#define EACH(array) for (__typeof__(&*(array)) one = (array); one < (array) + sizeof(array) / sizeof *(array); one++)
#define SYMBOLS(text) ((struct ct_span){text, sizeof(text) - 1})

static char *demangled(const char *symbol, enum ct_name_form form)
{
    static char name[8192];
    ct_demangle(symbol, form, name, sizeof name);
    return name;
}

Test(names, constraints_and_parameter_declarations_are_left_out)
{
    static const char *const cases[][3] = {
        {"_Z5twiceITkSt8integraliET_S0_", "twice<int>", "twice<int>(int)"},
        {"_Z8constantITnDaLln3EEiv", "constant<-3l>", "constant<-3l>()"},
        {"_Z4halfIdQ14floating_pointIT_EES0_S0_", "half<double>", "half<double>(double)"},
        {"_Z2ttITtTpTyESt6vectorTpTnDkSt8integralJLi1ELj2EEEvv", "tt<std::vector, 1, 2u>", "tt<std::vector, 1, 2u>()"},
        {"_Z3incIiQrQT__XplfL0p_Li1ERSt7same_asIS0_ETSt6vectorIS0_SaIS0_EEEES0_S0_", "inc<int>", "inc<int>(int)"},
        {"_ZN3BoxIiE3putEiQsr3stdE8integralIT_E", "Box<int>::put", "Box<int>::put(int)"},
        {"_ZN3BoxIiEC2ITpTkSt14convertible_toIT_EJRS0_cEEEDpOT_", "Box<int>::Box<Box<int>&, char>",
         "Box<int>::Box<Box<int>&, char>(Box<int>&, char&&)"},
        {"_ZN3BoxIiEcvT_ITkSt8integrallEEv", "Box<int>::operator long<long>", "Box<int>::operator long<long>()"},
        {"_ZZ5twiceITkSt8integraliET_S0_ENKUlvE0_clEv", "twice<int>(int)::{lambda()#2}::operator()",
         "twice<int>(int)::{lambda()#2}::operator()() const"},
        {"_Z4callITk1CPFivEEvT_.cold", "call<int (*)()>", "call<int (*)()>(int (*)()) [clone .cold]"},
    };
    EACH (cases) {
        cr_expect_str_eq(demangled((*one)[0], CT_NAME_QUALIFIED), (*one)[1]);
        /* A libiberty that knows constraints puts some after the signature. */
        char *signature = demangled((*one)[0], CT_NAME_SIGNATURE);
        char *constraint = strstr(signature, " requires ");
        if (constraint)
            *constraint = '\0';
        cr_expect_str_eq(signature, (*one)[2]);
    }
}

Test(names, a_symbol_that_is_cut_or_nested_without_end_does_no_harm)
{
    char symbol[8000] = "_Z3incIiQrQT__XplfL0p_Li1ERSt7same_asIS0_ETSt6vectorIS0_SaIS0_EEEES0_S0_";
    for (size_t length = strlen(symbol); length; symbol[--length] = '\0')
        cr_expect(*demangled(symbol, CT_NAME_SIGNATURE));
    memset(stpcpy(symbol, "_Z1fITy"), 'P', 7000);
    cr_expect_str_eq(demangled(symbol, CT_NAME_SIGNATURE), symbol);
}

Test(names, qualified_names_are_as_the_source_has_them)
{
    static const char *const cases[][2] = {
        {"_ZNSt8functionIFiiEED2Ev", "std::function<int (int)>::~function"},
        {"_ZZ1fIiEvT_ENKUlvE_clEv", "f<int>(int)::{lambda()#1}::operator()"},
        {"_Z4workv.omp_outlined", "work.omp_outlined"},
        {"__physics_MOD_advance", "physics::advance"},
        {"__physics.impl_MOD_step_one", "physics::impl::step_one"},
        {"_QMphysicsPadvance", "physics::advance"},
        {"_QMphysicsSimplFstepPinner", "physics::impl::step::inner"},
        {"_QFPlocal", "local"},
        {"_QQmain", "MAIN__"},
        {"__libc_start_main", "__libc_start_main"},
        {"_QPsolve", "solve"},
        {"_Quit", "_Quit"},
    };
    EACH (cases)
        cr_expect_str_eq(demangled((*one)[0], CT_NAME_QUALIFIED), (*one)[1]);
}

Test(names, a_selector_matches_with_and_without_what_the_compiler_added)
{
    static const struct {
        const char *selector;
        const char *name;
        bool matches;
    } cases[] = {
        {"Tag::label", "Tag[abi:v2]::label[abi:cxx11]", true},
        {"*::label[abi:cxx11]", "Tag::label[abi:cxx11]", true},
        {"net::send", "net::(anonymous namespace)::send", true},
        {"*er", "helper.constprop.0.isra.0", true},
        {"helper", "helper.llvm.123", true},
        {"helper.lto_priv.0", "helper.lto_priv.1", false},
        {"open", "open@@V2", true},
        {"size<int [3]>", "size<int [3]>", true},
        {"work", "work.omp_outlined", false},
        {"libz", "libz.so+0x10", false},
        {"parse", "parse<int>", false},
    };
    EACH (cases)
        cr_expect_eq(ct_selector_matches(ct_span_of(one->selector), one->name, ""), one->matches, "%s", one->selector);
}

Test(names, folded_names_are_printed_once_each_and_aliases_only_match)
{
    char buffer[256];
    struct ct_named function = {SYMBOLS("_Z1ai\0f_Z1bi\0f_Z1al\0aother"), "app", 0x10};
    struct ct_span spellings = ct_named_spell(&function, buffer, sizeof buffer);

    cr_expect_str_eq(spellings.chars, "a | b");
    static const char *const selectors[] = {"a", "b", "other", "a | b", "_Z1ai", "module:app"};
    EACH (selectors)
        cr_expect(ct_named_matches(&function, spellings, ct_span_of(*one)), "%s", *one);
    cr_expect_not(ct_named_matches(&function, spellings, ct_span_of("_Z*")));
    for (size_t size_bytes = 1; size_bytes < 32; size_bytes++)
        cr_expect_leq(ct_named_spell(&function, buffer, size_bytes).length, size_bytes);
}

Test(names, near_names_come_nearest_first)
{
    static const char *const names[] = {"reparse_all", "json::parse<int>", "sparse", "main", "render_frame"};
    static const char *const cases[][2] = {
        {"Parse", "; did you mean json::parse<int>, sparse or reparse_all?"},
        {"mian", "; did you mean main?"},
        {"rneder*", "; did you mean render_frame?"},
        {"module:libz", "; did you mean module:libz.so.1?"},
        {"unheard_of", ""},
    };
    EACH (cases) {
        struct ct_near_names near = {.selector = ct_span_of((*one)[0])};
        for (size_t i = 0; i < sizeof names / sizeof *names; i++)
            ct_near_consider(&near, ct_spellings_of(names[i]), "libz.so.1");
        struct ct_text question = ct_near_question(&near);
        cr_expect_str_eq(question.chars, (*one)[1]);
    }
}

/* A damaged rule leaves such a span. Only the sanitized build can see arithmetic on it. */
Test(names, nothing_is_near_a_glob_that_is_missing)
{
    struct ct_near_names near = {0};
    ct_near_consider(&near, ct_spellings_of("main"), "app");
    cr_expect_eq(near.count, 0);
}
