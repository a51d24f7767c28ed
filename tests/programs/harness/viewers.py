"""What other people's tools make of the exports."""

import codecs
import os
import re
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass

from . import process, protobuf
from .workspace import SOURCES

PERFETTO = protobuf.Schema(SOURCES / "perfetto.proto")


def export(trace, format_name, *options):
    path = trace.path.with_suffix(f".{format_name}")
    trace.report("--format", format_name, "-o", path, *options)
    return path


def quiet_output(command, path, **options):
    done = process.succeed(command, path.parent, **options)
    assert done.stderr == ""
    return done.stdout


def pprof(path, *options):
    return quiet_output(["go", "tool", "pprof", *options, path], path)


def pprof_top(path, sample_type):
    """{name: (flat, cumulative)}"""
    unit = [] if sample_type == "calls" else ["-unit=ns"]
    text = pprof(path, "-top", "-nodefraction=0", f"-sample_index={sample_type}", *unit)
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)$", text, re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def callgrind_annotate(path, *options):
    return quiet_output(["callgrind_annotate", "--auto=no", "--threshold=100", "--show-percs=no", *options, path], path)


def callgrind_costs(path, *options):
    """{name: ns}, and "PROGRAM TOTALS"."""
    text = callgrind_annotate(path, *options)
    rows = re.findall(r"^ *([\d,]+) +(?:(PROGRAM TOTALS)|[^:\n]*:(.*) \[[^[]*\])$", text, re.M)
    costs = {total or name: int(cost.replace(",", "")) for cost, total, name in rows}
    assert len(costs) == len(rows), f"a function is listed twice:\n{text}"
    return costs


def flamegraph(path):
    """The SVG. Debian keeps the script among Devel::NYTProf's files."""
    folders = os.pathsep.join([os.environ["PATH"], "/usr/share/perl5/Devel/NYTProf"])
    script = shutil.which("flamegraph.pl", os.R_OK, folders)
    assert script, "flamegraph.pl is not on PATH"
    return quiet_output(["perl", script, "--minwidth=0", path], path)


def protoc(path):
    with path.open("rb") as stdin:
        return quiet_output(["protoc", f"-I{SOURCES}", "--decode=Trace", "perfetto.proto"], path, stdin=stdin)


def parse_protoc(text):
    """Nested dictionaries. Only packets and annotations repeat, and they become lists."""
    open_messages = [{"packet": []}]
    for line in map(str.strip, text.splitlines()):
        name, _, value = line.partition(": ")
        assert not name[0].isdigit(), f"a field that the schema lacks: {line}"
        if value.startswith('"'):
            open_messages[-1][name] = codecs.escape_decode(value[1:-1].encode())[0].decode()
        elif value:
            open_messages[-1][name] = int(value) if value.isdigit() else value
        elif line == "}":
            open_messages.pop()
        else:
            name, message = line.removesuffix(" {"), {}
            if name in ("packet", "debug_annotations"):
                open_messages[-1].setdefault(name, []).append(message)
            else:
                open_messages[-1][name] = message
            open_messages.append(message)
    return open_messages[0]


@dataclass
class Slice:
    track: str
    path: tuple
    start_ns: int
    end_ns: int
    annotations: dict

    @property
    def name(self):
        return self.path[-1]


class Timeline:
    """A Perfetto file, which must keep the rules that Perfetto's importer has."""

    def __init__(self, path):
        self.tracks = {}
        self.calls = []
        self.instants = []
        self._names = {}
        self._open_calls = defaultdict(list)
        self._latest_ns = Counter()
        first, *packets = PERFETTO.decode("Trace", path.read_bytes())["packet"]
        assert first == {"trusted_packet_sequence_id": 1, "sequence_flags": 1}
        for packet in packets:
            assert (packet["trusted_packet_sequence_id"], packet["sequence_flags"]) == (1, 2)
            if interned := packet.get("interned_data"):
                self._names[interned["event_names"]["iid"]] = interned["event_names"]["name"]
            if track := packet.get("track_descriptor"):
                assert track["uuid"] not in self.tracks
                self.tracks[track["uuid"]] = track
            else:
                self._add_event(packet["track_event"], packet["timestamp"])
        assert not any(self._open_calls.values())

    def _add_event(self, event, time_ns):
        uuid = event["track_uuid"]
        track, open_calls = self.tracks[uuid], self._open_calls[uuid]
        assert time_ns >= self._latest_ns[uuid]
        self._latest_ns[uuid] = time_ns
        if event["type"] == "TYPE_SLICE_END":
            open_calls.pop().end_ns = time_ns
            return
        name = event["name"] if "name" in event else self._names[event["name_iid"]]
        annotations = {annotation["name"]: annotation.get("string_value", annotation.get("uint_value"))
                       for annotation in event.get("debug_annotations", [])}
        path = (*open_calls[-1].path, name) if open_calls else (name,)
        added = Slice(track.get("name") or track["thread"]["thread_name"], path, time_ns, time_ns, annotations)
        if event["type"] == "TYPE_INSTANT":
            self.instants.append(added)
        else:
            self.calls.append(added)
            open_calls.append(added)

    @property
    def paths(self):
        """{"main;parse": calls}"""
        return dict(Counter(";".join(call.path) for call in self.calls))

    @property
    def notes(self):
        return [instant.name for instant in self.instants if instant.track == "calltime notes"]
