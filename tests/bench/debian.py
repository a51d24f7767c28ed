"""Debian's own programs under --patch '*': they must do what they do without it."""

import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .harness import Harness, progress
from .measure import Failure
from .patching import patch_counts, uftrace_share
from .tables import print_row

TIME_LIMIT_S = 300
SYSTEM_PATH = "/usr/bin:/usr/sbin"

INPUTS = """
seq 200000 | awk '{ print ($1 * 7919) % 100003, "line", $1 }' >text
printf '#include <map>\\n/** Counts. */ int f(std::map<long, int> &m) { return m[7]++; }\\n' >a.cc
printf 'int g(int x) { return 2 * x; }\\nint main(void) { return g(0); }\\n' >b.c
"""

AWAIT_SOCKET = "for _ in $(seq 600); do [ -S socket ] && break; sleep 0.1; done"


@dataclass(frozen=True)
class Trial:
    """A shell script, in which $RUN comes before the program that is tried."""

    program: str
    script: str


TRIALS = [
    Trial("bash", """$RUN bash -c 'f() { (($1 < 2)) && r=$1 ||
                     { f $(($1 - 1)); local a=$r; f $(($1 - 2)); r=$((a + r)); }; }
                     f 17; echo $r $(echo sub | tr a-z A-Z); eval "if"; exit 3'"""),
    Trial("dash", "$RUN dash -c 'i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done; echo $i; (cd nowhere); exit 4'"),
    Trial("perl", """$RUN perl -ne '$n{(split)[0] % 97}++; eval { die "x\\n" if $. % 100 == 0 };
                     END { print join(",", map { $n{$_} } sort keys %n) }' text"""),
    Trial("python3.11", """$RUN python3.11 -c 'import concurrent.futures as c, json, re
lines = list(open("text"))[:30000]
print(sum(c.ThreadPoolExecutor(4).map(lambda s: len(json.dumps(re.findall(r"\\w+", s))), lines)))'"""),
    Trial("ruby", """$RUN --patch 'module:libruby*' ruby -e 'f = Fiber.new { loop { Fiber.yield 1 } }
                     p (1..20000).sum { |i| begin; raise "x" if i % 9 == 0; f.resume; rescue; 2; end }'"""),
    Trial("php", """$RUN php -r '$a = file("text"); sort($a); try { throw new Exception(md5(implode($a))); }
                    catch (Exception $e) { echo $e->getMessage(); }'"""),
    Trial("lua5.4", """$RUN lua5.4 -e 'local c = coroutine.wrap(function() for i = 1, 1e9 do coroutine.yield(i) end end)
                       local s = 0; for i = 1, 100000 do s = s + c(); pcall(error, "x") end; print(s)'"""),
    Trial("tclsh", """echo 'for {set i 0} {$i < 100000} {incr i} { catch { dict incr d [expr $i % 7] } }; puts $d' |
                      $RUN --patch 'module:libtcl*' tclsh"""),
    Trial("gawk", "$RUN gawk '{ n[$1 % 13] += length($0); gsub(/1+/, \"x\") } END { print n[3], $0 }' text"),
    Trial("sqlite3", """$RUN --patch 'module:libsqlite3*' sqlite3 db 'create table t(a, b); with recursive n(i) as
                        (select 1 union all select i + 1 from n where i < 50000) insert into t select i % 97, i from n;
                        select a, sum(b) from t group by a order by 2 limit 3; select nothing'"""),
    Trial("redis-check-rdb", f"""ln -s /usr/bin/redis-check-rdb redis-server
        $RUN ./redis-server --port 0 --unixsocket socket --io-threads 2 --logfile log & {AWAIT_SOCKET}
        redis-benchmark -s socket -n 5000 -t incr,lpush -q >/dev/null; redis-cli -s socket llen mylist
        redis-cli -s socket eval 'return pcall(error) or 7' 0; redis-cli -s socket bgsave
        redis-cli -s socket shutdown nosave; wait $!"""),
    Trial("memcached", f"""$RUN memcached -u "$(id -un)" -s socket -t 4 & {AWAIT_SOCKET}
        python3 -c 'import socket; s = socket.socket(socket.AF_UNIX); s.connect("socket")
for i in range(5000): s.sendall(b"set k%d 0 0 2\\r\\nab\\r\\nget k%d\\r\\n" % (i, i // 2)); s.recv(99)
s.sendall(b"quit\\r\\n"); print(i)'; kill $!; wait $!"""),
    Trial("git", """git init -q . && $RUN git hash-object -w text && sed s/77/x/ text >other &&
                    $RUN git diff --no-index --stat text other"""),
    Trial("vim", "$RUN vim -es -u NONE -c '%s/line \\(\\d*7\\)$/\\1/' -c 'sort n' -c 'w! out' -c q text; cksum out"),
    Trial("sort", "$RUN sort --parallel=2 -k1,1n -k3,3nr text | cksum"),
    Trial("zstd", "$RUN zstd -T2 -9 -c text | $RUN zstd -d | cksum"),
    Trial("make", "$RUN make -j2 -n b && $RUN make nothing"),
    Trial("cmake", """echo 'foreach(i RANGE 20000)\nstring(REGEX REPLACE "1+" x y ${i})\nendforeach()
                      message(FATAL_ERROR ${y})' >s.cmake; $RUN cmake -P s.cmake"""),
    Trial("cc1plus", """g++ -E a.cc >a.ii && $RUN "$(g++ -print-prog-name=cc1plus)" -quiet -O2 a.ii -o - | cksum"""),
    Trial("ld.gold", "gcc -c b.c && $RUN ld.gold --threads -e main b.o -o b && cksum b"),
    Trial("gdb", """gcc -g b.c -o b &&
                    $RUN gdb -nx -batch -ex 'disassemble g' -ex 'print nothing' -ex 'info line g' b"""),
    Trial("doxygen", """printf 'INPUT=a.cc\\nEXTRACT_ALL=YES\\nGENERATE_LATEX=NO\\nQUIET=YES\\nHAVE_DOT=NO\\n' |
                        $RUN doxygen - && grep -c Counts html/a_8cc.html"""),
    Trial("rg", "$RUN rg -j2 --count '7+ line .*9$' text"),
]

# The script's own --patch, if it has one, comes first among the arguments.
RUNNERS = {
    "plain": '[ "$1" = --patch ] && shift 2\nexec "$@"',
    "patched": 'globs=*\n[ "$1" = --patch ] && globs="*;$2" && shift 2\n'
               'exec {launcher} run --quiet --output "$TRACE.$$" --patch "$globs" -- "$@"',
}


def attempt(trial: Trial, runner: str, folder: Path) -> tuple[int, str]:
    """Both attempts have the same folder, since programs print its name."""
    work = folder / "work"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    (folder / "run").write_text(f"#!/bin/sh\n{runner}\n")
    (folder / "run").chmod(0o755)
    done = subprocess.run(["bash", "-c", INPUTS + trial.script], cwd=work, timeout=TIME_LIMIT_S, text=True,
                          env={"PATH": SYSTEM_PATH, "HOME": str(work), "RUN": str(folder / "run"),
                               "TRACE": str(folder / "trace")},
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.returncode, done.stdout


def path_of(program: str) -> str | None:
    by_gcc = subprocess.run(["g++", f"-print-prog-name={program}"], capture_output=True, text=True).stdout.strip()
    return shutil.which(by_gcc, path=SYSTEM_PATH)


def print_trial(harness: Harness, trial: Trial, path: str) -> bool:
    launcher = shlex.quote(str(harness.build_dir / "control/calltime"))
    with harness.folder() as folder:
        plain = attempt(trial, RUNNERS["plain"], folder)
        patched = attempt(trial, RUNNERS["patched"].format(launcher=launcher), folder)
        traces = [trace for trace in folder.iterdir() if re.fullmatch(r"trace\.\d+", trace.name)]
        if not traces:
            raise Failure(f"{trial.program} left no trace: {patched[1][-300:]}")
        counts = patch_counts(harness, max(traces, key=lambda trace: trace.stat().st_size))
        peer = uftrace_share([path, "--version"], folder)
    print_row(f"  {trial.program}", [f"{counts.calls:,}", f"{counts.patched:,}", f"{counts.share:.1%}",
                                     "same" if plain == patched else "DIFFERS"], peer)
    if plain != patched:
        progress(f"without: {plain}\nwith: {patched}")
    return plain == patched


def print_debian(harness: Harness) -> None:
    print_row("\nDebian's programs", ["calls", "patched", "share", "output"], "uftrace's share")
    paths = {trial: path_of(trial.program) for trial in TRIALS}
    differing = [trial.program for trial, path in paths.items() if path and not print_trial(harness, trial, path)]
    if missing := [trial.program for trial, path in paths.items() if not path]:
        print(f"  not installed, and not tried: {', '.join(missing)}")
    if differing:
        raise Failure(f"patching changed what these do: {', '.join(differing)}")
