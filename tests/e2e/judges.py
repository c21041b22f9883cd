"""Reads weft's exports back with other people's tools."""
import codecs
import json
import os
import re
import struct
import tempfile
from collections import Counter, defaultdict, namedtuple
from pathlib import Path

from harness import need, need_tool, run

SPEEDSCOPE_VERSION = "1.25.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft"

# An instant's `end` is None.
Slice = namedtuple("Slice", "stack start end category arguments location")
Track = namedtuple("Track", "pid tid process_name name slices")
Flow = namedtuple("Flow", "time from_tid to_tid")
Frame = namedtuple("Frame", "name symbol file line address mapping")


def speedscope_release():
    folder = CACHE / f"speedscope-{SPEEDSCOPE_VERSION}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            fresh = Path(scratch, "fresh")
            result = run([need_tool("npm"), "install", "--ignore-scripts", "--no-audit", "--prefix",
                          fresh, f"speedscope@{SPEEDSCOPE_VERSION}"], status=None, timeout=300)
            need(result.returncode == 0, f"npm cannot install speedscope: {result.stderr}")
            fresh.rename(folder)
    return folder / "node_modules/speedscope/dist/release"


def speedscope(path):
    """Return the profiles that speedscope finds: each has a name, a unit and calls."""
    script = Path(__file__).with_name("speedscope_import.cjs")
    result = run([need_tool("node"), script, speedscope_release(), path])
    complaints = [line for line in result.stderr.splitlines() if "Ending" not in line]
    assert not complaints  # "Ending" is its remark on arguments that come with a slice's end
    return json.loads(result.stdout)


def speedscope_self_times(path):
    """Return each stack's self time in a profile."""
    (profile,) = speedscope(path)
    times = Counter()
    for call in profile["calls"]:
        times[tuple(call["stack"])] += call["end"] - call["start"]
        times[tuple(call["stack"][:-1])] -= call["end"] - call["start"]
    return dict(+times)


class Pprof:
    """What `go tool pprof` reads: `stacks` maps names from the outermost to (calls, self time)."""

    def __init__(self, path):
        self.command = [need_tool("go"), "tool", "pprof", "-symbolize=none"]
        self.path = path
        self.header, samples, locations, mappings = re.split(
            r"^(?:Samples:|Locations|Mappings)\n", self("-raw"), flags=re.M)
        self.sample_types, *samples = samples.splitlines()
        self.mappings = dict(re.findall(r"^(\d+): (.*)$", mappings, re.M))
        self.frames = dict(map(self.parse_location, locations.splitlines()))
        self.stacks = {}
        for sample in samples:
            values, ids = sample.split(":")
            stack = tuple(self.frames[id].name for id in reversed(ids.split()))
            before = self.stacks.get(stack, (0, 0))
            self.stacks[stack] = tuple(a + int(b) for a, b in zip(before, values.split()))

    def __call__(self, *options):
        return run([*self.command, *options, self.path]).stdout

    def parse_location(self, text):
        id, address, mapping, name, file, line, symbol = re.fullmatch(
            r" *(\d+): (0x\w+) (?:M=(\d+) )?(.*) (\S*?):(\d+)(?::0)? s=\d+(?:\((.*)\))?", text
        ).groups()
        return id, Frame(name, symbol, file, int(line), int(address, 16),
                         self.mappings.get(mapping))


class Message(defaultdict):
    """Lists of values by field number."""

    def __init__(self):
        super().__init__(list)

    def one(self, *numbers):
        """Follow a path of fields that are not repeated. None if one is absent."""
        value = self
        for number in numbers:
            if not value[number]:
                return None
            (value,) = value[number]
        return value


def decode_perfetto(path):
    """Decode with next to no schema, where protoc takes text that could be a message for one."""
    schema = Path(__file__).with_name("annotations.proto")
    with open(path, "rb") as file:
        text = run([need_tool("protoc"), "--decode=Trace", schema.name], stdin=file,
                   cwd=schema.parent).stdout
    open_messages = [Message()]
    for line in (line.strip().removeprefix("f") for line in text.splitlines()):
        if line == "}":
            open_messages.pop()
        elif line.endswith("{"):
            open_messages[-1][int(line[:-1])].append(inner := Message())
            open_messages.append(inner)
        else:
            number, value = line.split(": ", 1)
            open_messages[-1][int(number)].append(
                codecs.escape_decode(value[1:-1])[0].decode() if value[0] == '"' else int(value, 0))
    return open_messages[0]


def annotations(notes):
    """Map the name of each DebugAnnotation to its value."""
    return {note.one(10): annotation_value(note) for note in notes}


def annotation_value(note):
    if note[11]:  # dict_entries
        return annotations(note[11])
    if note[12]:  # array_values
        return [annotation_value(item) for item in note[12]]
    for number, layout in [(4, "<q"), (5, "<d")]:  # int_value, double_value
        if note[number]:
            return struct.unpack(layout, struct.pack("<Q", note.one(number)))[0]
    return (note[2] + note[3] + note[6] + note[7])[0]


class PerfettoSequence:
    """Follows the rules for a packet sequence, with the field numbers of perfetto_trace.proto."""

    def __init__(self, packet):
        assert packet.one(13) == 1  # SEQ_INCREMENTAL_STATE_CLEARED
        clocks = {clock.one(1): clock for clock in packet.one(6)[1]}
        own_clock = clocks[packet.one(59, 58)]
        assert own_clock.one(1) in range(64, 128) and own_clock.one(3)  # is_incremental
        self.time = clocks[packet.one(6, 2)].one(2)  # on the primary clock
        self.track_uuid = packet.one(59, 11, 11)
        self.interned = {}
        self.open = []

    def intern(self, data):
        for table, entries in data.items():
            for entry in entries:
                assert entry.one(1) and (table, entry.one(1)) not in self.interned
                self.interned[table, entry.one(1)] = entry

    def add_event(self, event, slices):
        arguments = annotations(event[4])
        if event.one(9) == 2:  # TYPE_SLICE_END
            index = self.open.pop()
            slices[index].arguments.update(arguments)
            slices[index] = slices[index]._replace(end=self.time)
            return
        name = event.one(23) or self.interned[2, event.one(10)].one(2)
        category = event.one(22) or self.interned[1, event.one(3)].one(2)
        source = event.one(34) and self.interned[4, event.one(34)]
        callers = slices[self.open[-1]].stack if self.open else ()
        if event.one(9) == 1:  # TYPE_SLICE_BEGIN
            self.open.append(len(slices))
        else:
            assert event.one(9) == 3  # TYPE_INSTANT
        slices.append(Slice((*callers, name), self.time, None, category, arguments,
                            source and (source.one(2), source.one(4))))


def perfetto_tracks(path):
    """Return the threads' tracks, and after each any track that is its child."""
    return perfetto_tracks_and_flows(path)[0]


def perfetto_tracks_and_flows(path):
    sequences, processes, tracks, flow_starts, flow_ends = {}, {}, {}, {}, {}
    for packet in decode_perfetto(path)[1]:
        if packet.one(10) not in sequences:
            sequences[packet.one(10)] = PerfettoSequence(packet)
            continue
        assert packet.one(13) == 2  # SEQ_NEEDS_INCREMENTAL_STATE
        sequence = sequences[packet.one(10)]
        sequence.time += packet.one(8) or 0
        sequence.intern(packet.one(12) or {})
        if process := packet.one(60, 3):
            assert packet.one(60, 1) not in processes
            processes[packet.one(60, 1)] = process
        elif thread := packet.one(60, 4):
            process = processes[packet.one(60, 5)]
            assert process.one(1) == thread.one(1) and packet.one(60, 1) not in tracks
            tracks[packet.one(60, 1)] = Track(thread.one(1), thread.one(2), process.one(6),
                                              thread.one(5), [])
        elif child := packet.one(60):
            assert child.one(1) not in tracks
            parent = tracks[child.one(5)] if child.one(5) else Track(*[None] * 5)
            tracks[child.one(1)] = parent._replace(name=child.one(2), slices=[])
        elif flow := packet.one(11, 47):  # flow_ids
            assert packet.one(11, 9) == 3 and flow not in flow_starts
            flow_starts[flow] = sequence.time, packet.one(11, 11)
        else:
            assert packet.one(8) is not None
            if flow := packet.one(11, 48):  # terminating_flow_ids
                flow_ends[flow] = tracks[sequence.track_uuid].tid
            sequence.add_event(packet.one(11), tracks[sequence.track_uuid].slices)
    assert not any(sequence.open for sequence in sequences.values())
    assert flow_starts.keys() == flow_ends.keys()
    return list(tracks.values()), [Flow(time, tracks[uuid].tid, flow_ends[flow])
                                   for flow, (time, uuid) in flow_starts.items()]
