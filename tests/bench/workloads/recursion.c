/* Recurses so deep. */
#include "probe.h"

__attribute__((noinline)) static void descend(long depth)
{
    if (depth > 1)
        descend(depth - 1);
}

int main(int argc, char **argv)
{
    descend(argument(argc, argv, 1));
    return 0;
}
