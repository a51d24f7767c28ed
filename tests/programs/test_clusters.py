"""Each rank of an MPI job records and reduces its own file, and one report merges them."""

import json

import pytest

RANKS = """
    #include <mpi.h>
    static void step(void) { usleep(2000); }
    static void solve(int rank) { REPEAT(10 * (rank + 1)) step(); }
    static void gather(void) { MPI_Barrier(MPI_COMM_WORLD); }
    static void publish(void) { usleep(1000); }
    int main(void)
    {
        int rank;
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        solve(rank);
        gather();
        if (!rank)
            publish();
        MPI_Finalize();
    }
"""

# Four ranks on this host, which talk through shared memory and the loopback interface alone.
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "4", "--host", "localhost:4", "--bind-to", "none",
          "--mca", "plm", "isolated", "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
          "--mca", "oob_tcp_if_include", "lo"]


@pytest.mark.extra_tools
def test_ranks_reduce_their_own_files_and_the_merge_shows_imbalance(work):
    app = work.c(RANKS, *work.run("mpicc.openmpi", "--showme:compile").stdout.split(),
                 *work.run("mpicc.openmpi", "--showme:link").stdout.split())
    work.run(*MPIRUN, "-x", f"LD_PRELOAD={work.product.library}",
             "-x", "CALLTIME_OUTPUT=rank-%q{OMPI_COMM_WORLD_RANK}.zst", app)
    work.run(*MPIRUN, "sh", "-c", 'r=$OMPI_COMM_WORLD_RANK; "$0" --format reduced -o sum-$r.zst rank-$r.zst',
             work.product.report)
    full, reduced = work.files("rank-*"), work.files("sum-*")
    assert len(full) == len(reduced) == 4
    work.run("zstd", "--test", *reduced)

    def report(files, *options):
        return json.loads(work.run(work.product.report, "--format", "json", "--strict", *options, *files).stdout)

    work.run(work.product.report, "--format", "reduced", "-o", "half.zst", reduced[0], full[1])
    for view in "functions", "tree", "callers", "threads", "health":
        expected = report(full, "--view", view)
        assert report(reduced, "--view", view) == expected
        assert report(["half.zst", full[2], reduced[3]], "--view", view) == expected

    rows = {row["name"]: row for row in report(reduced)["rows"]}
    each = [row["total_ns"] for row in report(reduced, "--by", "process", "--function", "solve")["rows"]]
    assert rows["step"]["calls"] == 100 and len(each) == 4
    assert rows["solve"]["process_total"] == {"min_ns": min(each), "mean_ns": sum(each) // 4, "max_ns": max(each)}
    assert (rows["publish"]["processes"], rows["publish"]["process_self"]["min_ns"]) == (1, 0)
