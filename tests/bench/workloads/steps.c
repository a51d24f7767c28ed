/* Calls step() so many times. */
#include <stdlib.h>

long step(long count);

int main(int argc, char **argv)
{
    long wanted = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    long count = 0;
    while (count < wanted)
        count = step(count);
    return 0;
}
