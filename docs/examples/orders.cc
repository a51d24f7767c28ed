// A small program to profile. Its parser gives up by longjmp, and its stock check throws.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

// A program this small would be inlined into main.
#define NOINLINE __attribute__((noinline))

struct OutOfStock {
};

static std::jmp_buf bad_syntax;

NOINLINE static int parse_number(const char *text)
{
    char *end = nullptr;
    const long number = std::strtol(text, &end, 10);
    if (*end)
        std::longjmp(bad_syntax, 1);
    return static_cast<int>(number);
}

static int parse_order(const char *line)
{
    return parse_number(line + sizeof "buy");
}

// Returns 0 for a line that makes no sense.
static int read_quantity(const char *line)
{
    if (setjmp(bad_syntax))
        return 0;
    return parse_order(line);
}

NOINLINE static void reserve_stock(int quantity)
{
    if (quantity > 90)
        throw OutOfStock{};
}

NOINLINE static double compute_price(int quantity)
{
    double price = 0;
    for (int step = 1; step <= 200 * quantity; step++)
        price += 1.0 / step;
    return price;
}

NOINLINE static double fill_order(int quantity)
{
    reserve_stock(quantity);
    return compute_price(quantity);
}

NOINLINE static void save_ledger()
{
    usleep(10000);
}

int main()
{
    double takings = 0;
    int refused = 0;
    for (int order = 0; order < 5000; order++) {
        char line[32];
        std::snprintf(line, sizeof line, "buy %d%s", order % 100, order % 20 ? "" : " or so");
        try {
            takings += fill_order(read_quantity(line));
        } catch (const OutOfStock &) {
            refused++;
        }
    }
    save_ledger();
    std::printf("took %.2f and refused %d orders\n", takings, refused);
}
