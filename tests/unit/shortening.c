/* What is left of a name in a narrow terminal. */
#include "report/render/distinct.h"
#include "report/render/shorten.h"
#include "tests/unit/story.h"

static void expect_shortened(const char *name, size_t width, const char *expected)
{
    g_autoptr(GString) text = g_string_new(name);
    ct_shorten(text, width);
    expect_text(text->str, expected);
}

Test(shortening, a_name_loses_what_says_least_first)
{
    const char *name = "std::vector<std::pair<int, long>, std::allocator<char> >::push_back";
    expect_shortened(name, 80, name);
    expect_shortened(name, 60, "std::vector<std::pair<...>, std::allocator<...> >::push_back");
    expect_shortened(name, 30, "std::vector<...>::push_back");
    expect_shortened(name, 22, "vector<...>::push_back");
    expect_shortened(name, 20, "vector::push_back");
    expect_shortened(name, 16, "push_back");
    expect_shortened("json::detail::dom_parser<int, long>::key", 26, "...::dom_parser<...>::key");
    expect_shortened("json::detail::dom_parser<int, long>::key", 14, "dom_pa...::key");
    expect_shortened("a_very_long_plain_name", 12, "a_very...ame");
    expect_shortened("日本語の長い関数名", 12, "日本語...名");
}

Test(shortening, operators_are_names_and_not_brackets)
{
    expect_shortened("out<char, traits>::operator<< <long, long>", 30, "out<...>::operator<< <...>");
    expect_shortened("io::out<char, traits>::operator<< <long, long>", 16, "out::operator<<");
    expect_shortened("io::in<char, traits>::operator>><long, long>", 16, "in::operator>>");
    expect_shortened("std::ptr<a::b>::operator->", 16, "ptr::operator->");
    expect_shortened("std::less<void>::operator()<a::b, c::d>", 16, "less::operator()");
    expect_shortened("std::map<a::b, c::d>::operator[]", 16, "map::operator[]");
    expect_shortened("lib::box<a::b>::operator std::shared_ptr<a::b>", 24, "box::operator shared_ptr");
    expect_shortened("lib::cooperator<a::b, c::d>::run", 16, "cooperator::run");
}

Test(shortening, a_lambda_keeps_the_function_that_it_is_in)
{
    const char *name = "app::Pool::run(std::vector<int> const&) const::{lambda(int, a::b)#2}::operator()<int>";
    expect_shortened(name, 32, "app::Pool::run(...)::{lambda#2}");
    expect_shortened(name, 22, "Pool::run::{lambda#2}");
    expect_shortened(name, 16, "run::{lambda#2}");
    expect_shortened("a_rather_long_function()::{lambda()#1}::operator()", 22, "a_rather_...{lambda#1}");
    expect_shortened("(anonymous namespace)::work(int)::$_0::operator()", 16, "work(int)::$_0");
}

Test(shortening, rust_methods_keep_their_type_and_folded_names_their_first)
{
    expect_shortened("<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop", 16, "Vec<T>::drop");
    expect_shortened("core::fmt::num::<impl core::fmt::Display for u32>::fmt", 12, "u32::fmt");
    expect_shortened("app::parser::parse::{{closure}}", 20, "parse::{{closure}}");
    expect_shortened("lib::first<a::b>::run | lib::second<a::b>::run", 20, "first::run | ...");
}

Test(shortening, a_path_keeps_its_end)
{
    expect_shortened("/usr/include/bits/vector.h", 20, ".../bits/vector.h");
    expect_shortened("/usr/include/bits/stl_vector.h", 12, "stl_vector.h");
    expect_shortened("math::ratio::Fraction::operator/", 20, "Fraction::operator/");
}

static void expect_labels(const char *first, const char *second, size_t width, const char *expected)
{
    g_autoptr(CtDistinctNames) names = ct_distinct_names_open(false);
    ct_distinct_names_add(names, first);
    ct_distinct_names_add(names, second);
    g_autoptr(GString) both = g_string_new(ct_distinct_names_fit(names, first, width));
    g_string_append_printf(both, ", %s", ct_distinct_names_fit(names, second, width));
    expect_text(both->str, expected);
}

Test(shortening, lookalikes_show_where_they_differ)
{
    expect_labels("std::vector<lib::Apple, alloc>::clear", "std::vector<lib::Pear*, alloc>::clear", 24,
                  "vector<Apple>::clear, vector<Pear*>::clear");
    expect_labels("lib::sort<long, pair<int, char> >", "lib::sort<long, pair<int, bool> >", 20,
                  "lib::sort<...char>, lib::sort<...bool>");
    expect_labels("client::net::detail::Socket::read", "server::net::detail::Socket::read", 26,
                  "client::...::Socket::read, server::...::Socket::read");
    expect_labels("handle_the_first_kind_of_request", "handle_the_other_kind_of_request", 16,
                  "handle_the_fi..., handle_the_ot...");
    expect_labels("std::vector<lib::Apple, alloc>::clear", "std::vector<lib::Pear*, alloc>::clear", 16,
                  "vector::clear #1, vector::clear #2");
}

Test(shortening, any_texts_fit_and_stay_distinct)
{
    static const char *const pieces[] = {"a",
                                         "long_name",
                                         "::",
                                         "::",
                                         "<",
                                         ">",
                                         "<int>",
                                         "(",
                                         ")",
                                         ", ",
                                         " | ",
                                         "語",
                                         "operator",
                                         "{lambda()#1}",
                                         "[abi:x]",
                                         " as ",
                                         "(anonymous namespace)",
                                         " "};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    while (g_hash_table_size(texts) < 3000) {
        GString *text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 14); count; count--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_hash_table_add(texts, g_string_free(text, false));
    }
    g_autofree const char **list = (const char **)g_hash_table_get_keys_as_array(texts, NULL);
    g_autoptr(CtDistinctNames) names = ct_distinct_names_open(false);
    for (size_t width = 12; width < 40; width += 9) {
        g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
        for (const char **text = list; *text; text++) {
            const char *label = ct_distinct_names_fit(names, *text, width);
            cr_assert(g_utf8_validate(label, -1, NULL) && ct_width_of(label) <= width, "%s gave %s", *text, label);
            cr_assert(g_hash_table_add(labels, (void *)label), "%s gave %s again", *text, label);
        }
    }
}
