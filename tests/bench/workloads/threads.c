/* Threads that make calls, and all live until the last has finished. Arguments: threads, calls by each.
 * Prints how long that took, the CPU time of each, and the memory and spool that the process then held. */
#include "probe.h"

#include <glob.h>
#include <pthread.h>
#include <sys/stat.h>

static long calls;
static pthread_barrier_t barrier;

static void *work(void *unused)
{
    for (long i = 0; i < calls; i++)
        step();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

/* Pages of the spool that are resident are left to spool_kib(). */
static long private_kib(void)
{
    long total = 0;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    for (long kib; fgets(line, sizeof line, status);)
        if (sscanf(line, "RssAnon: %ld", &kib) == 1 || sscanf(line, "VmPTE: %ld", &kib) == 1)
            total += kib;
    fclose(status);
    return total;
}

static long spool_kib(void)
{
    long total = 0;
    glob_t files = {0};
    struct stat status;
    glob("*.spool/*", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        if (stat(files.gl_pathv[i], &status) == 0)
            total += status.st_size / 1024;
    return total;
}

int main(int argc, char **argv)
{
    long count = argument(argc, argv, 1);
    calls = argument(argc, argv, 2);
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_barrier_init(&barrier, NULL, count + 1);
    long started_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    long started_ns = now_ns();
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            return 1;
    pthread_barrier_wait(&barrier);
    long ns = now_ns() - started_ns;
    long cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - started_cpu_ns;
    printf("ns=%ld cpu_ns=%ld kib=%ld\n", ns, cpu_ns / count, private_kib() + spool_kib());
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
