// What a page of C++ gets wrong: instances of a template, operators with long arguments, and frames far down.
#include "prelude.h"

namespace a_publisher_with_a_long_name::catalogue::detail
{

struct AVeryLongNameForATypeThatOnlyServesAsATemplateArgument {
};
using Hidden = AVeryLongNameForATypeThatOnlyServesAsATemplateArgument;
struct Novel {
};
struct Atlas {
};
template <typename...> struct Many {
};
template <typename T> using Twice = Many<T, T>;

static void rest(int us)
{
    usleep(us);
}

template <typename Label, typename Book> struct Shelf {
    void put_back_in_alphabetical_order()
    {
        rest(100);
    }
    void count()
    {
    }
    void count() const
    {
    }
};

template <typename Label, typename Book> bool operator==(const Shelf<Label, Book> &, const Shelf<Label, Book> &)
{
    return true;
}

template <typename Label> struct Reader {
    static void get()
    {
        rest(30000);
    }
};

template <typename Book> void tidy()
{
    Shelf<Hidden, Book> shelf;
    const auto &fixed = shelf;
    shelf.put_back_in_alphabetical_order();
    shelf.count();
    fixed.count();
    (void)(shelf == shelf);
}

static void cellar()
{
    rest(10000);
}

static void stairs(int steps)
{
    steps ? stairs(steps - 1) : cellar();
}

} // namespace a_publisher_with_a_long_name::catalogue::detail

int main()
{
    using namespace a_publisher_with_a_long_name::catalogue::detail;
    tidy<Novel>();
    tidy<Atlas>();
    Reader<Twice<Twice<Twice<Twice<Twice<Twice<Hidden>>>>>>>::get();
    stairs(60);
}
