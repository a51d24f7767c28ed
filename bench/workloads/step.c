/* The smallest library function, for bench/workloads/steps.c. */
long step(long count)
{
    return count + 1;
}
