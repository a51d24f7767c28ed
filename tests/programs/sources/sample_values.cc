// The program behind tests/traces/v1-values.zst: built with -O0, and run with VALUES='*' and LIBCALLS='getpid;*setjmp'.
#include <csetjmp>
#include <unistd.h>

enum Unit {
    METRES,
    FEET
};

static std::jmp_buf back;

static double scale(int count, const char *label, Unit unit)
{
    return getpid() && label && unit == FEET ? count * 0.5 : 0;
}

static void refuse(int code)
{
    throw code;
}

static void unwind_to(int depth)
{
    std::longjmp(back, depth);
}

int main()
{
    scale(4241, "wall", FEET);
    try {
        refuse(-7711);
    } catch (int) {
    }
    if (!setjmp(back))
        unwind_to(3);
}
