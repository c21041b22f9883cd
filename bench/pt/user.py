"""Traces one process in user mode, under qemu-x86_64."""
import hashlib
import shutil
import struct
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bench.pt import elf, perf_data as perf, tools
from bench.pt.options import Options
from bench.pt.perf_data import Origin, Record
from bench.pt.recording import Entry, Mapping, Recording
from bench.workload_cache import cached

Command = Sequence[str | Path]

PROT_READ_EXEC, MAP_PRIVATE = 5, 2


def mmap_record(mapping: Mapping, origin: Origin) -> Record:
    body = struct.pack("<iiQQQ24xII", origin.pid, origin.tid, mapping.address, mapping.size,
                       mapping.offset, PROT_READ_EXEC, MAP_PRIVATE)
    return Record(perf.MMAP2, perf.MISC_USER, body + perf.text(mapping.path), origin)


def comm_record(name: str, origin: Origin, misc: int = 0) -> Record:
    body = struct.pack("<ii", origin.pid, origin.tid) + perf.text(name[:15])
    return Record(perf.COMM, misc, body, origin)


def task_record(kind: int, origin: Origin, recording: Recording) -> Record:
    time = recording.timing.nanoseconds(origin.tsc)
    return Record(kind, 0, struct.pack("<iiiiQ", origin.pid, origin.pid, origin.tid, origin.pid,
                                       time), origin)


def switch_records(is_out: bool, origin: Origin, options: Options) -> list[Record]:
    """The other party to each switch is the idle task."""
    if not options.cpus:
        return []
    if not options.cpu_wide_switches:
        return [Record(perf.SWITCH, perf.MISC_SWITCH_OUT * is_out, b"", origin)]
    idle = replace(origin, pid=0, tid=0)
    old, new = (origin, idle) if is_out else (idle, origin)
    return [Record(perf.SWITCH_CPU_WIDE, perf.MISC_SWITCH_OUT,
                   struct.pack("<ii", new.pid, new.tid), replace(old, tsc=origin.tsc - 100)),
            Record(perf.SWITCH_CPU_WIDE, 0, struct.pack("<ii", old.pid, old.tid), new)]


def records_of(entry: Entry, origin: Origin, recording: Recording) -> list[Record]:
    match entry.kind, entry.numbers:
        case "thread", _ if origin.tid != origin.pid:
            return [task_record(perf.FORK, origin, recording)]
        case "exit", _:
            return [task_record(perf.EXIT, origin, recording)]
        case (("in" | "out"), _):
            return switch_records(entry.kind == "out", origin, recording.options)
        case "aux", (_, offset, size):
            return [Record(perf.AUX, 0, struct.pack("<QQQ", offset, size, 0), origin)]
        case "map", _:
            return [mmap_record(each, origin) for each in recording.mappings
                    if each.tsc == entry.tsc]
    return []


def sideband(recording: Recording) -> Iterator[Record]:
    pid, started = recording.pid, set()
    origin = Origin(recording.options.first_tsc, pid, pid, 0)
    yield comm_record(Path(recording.mappings[0].path).name, origin, perf.MISC_EXEC)
    yield from (mmap_record(each, origin) for each in recording.mappings if each.tsc == origin.tsc)
    for entry in recording.journal:
        origin = replace(origin, tsc=entry.tsc)
        if entry.kind in ("thread", "in"):
            tid, cpu = entry.numbers[1:3] if entry.kind == "in" else entry.numbers
            origin = replace(origin, tid=tid, cpu=cpu)
        yield from records_of(entry, origin, recording)
        if entry.kind == "in" and (origin.tid, origin.cpu) not in started:
            started.add((origin.tid, origin.cpu))
            yield Record(perf.ITRACE_START, 0, struct.pack("<ii", pid, origin.tid),
                         replace(origin, tsc=origin.tsc + 100))


def find_program(name: str | Path) -> Path:
    found = shutil.which(name)
    if not found:
        raise FileNotFoundError(f"there is no program {name}")
    return Path(found).absolute()


def generate(command: Command, folder: Path, options: Options = Options(),
             timeout_s: float = 600) -> Recording:
    """Run a command, which must exit with status 0, and fill `folder`. Children are not traced."""
    folder = folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "stdout").open("wb") as output:
        subprocess.run(["qemu-x86_64", "-plugin", options.plugin_argument(tools.plugin(), folder),
                        "-d", "tid,trace:user_setup_rt_frame", "-D", folder / "qemu-log.%d",
                        find_program(command[0]), *command[1:]],
                       stdin=subprocess.DEVNULL, stdout=output, timeout=timeout_s, check=True)
    for log in folder.glob("qemu-log.*"):
        log.unlink()
    recording = Recording(folder, options)
    build_ids = {each.path: found for each in recording.mappings
                 if (found := elf.build_id(Path(each.path)))}
    perf.write_perf_data(recording.perf_data, recording, sideband(recording), build_ids)
    return recording


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def generate_cached(command: Command, options: Options = Options(),
                    timeout_s: float = 600) -> Recording:
    """As `generate`, in the cache. The folder must not be changed.

    The key covers the program, its arguments and the libraries that it is linked with, but not
    other files that it reads.
    """
    program = find_program(command[0])
    linked = subprocess.run(["ldd", program], capture_output=True, text=True).stdout.split()
    files = [program, *(Path(word) for word in linked if word.startswith("/")), tools.plugin(),
             *(tools.HERE / f"{name}.py" for name in ("options", "perf_data", "recording", "user"))]
    key = [str(program), *map(str, command[1:]), repr(options), *map(digest, files)]
    return Recording(cached(f"{program.name}.pt", key,
                            lambda folder: generate(command, folder, options, timeout_s)), options)
