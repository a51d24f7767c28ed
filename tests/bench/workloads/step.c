/* The smallest library function, for tests/bench/workloads/steps.c. */
long step(long count)
{
    return count + 1;
}
