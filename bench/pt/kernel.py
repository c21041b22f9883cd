"""Traces a command and the kernel beneath it, in a guest with one CPU, as `perf record -a --kcore`.

The sideband is the guest kernel's own. Each record gets the simulated time at which the kernel
finished writing it, which is when it called perf_output_end.
"""
import os
import shlex
import struct
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from bench.pt import elf, perf_data as perf, tools
from bench.pt.options import Options
from bench.pt.perf_data import Origin, Record
from bench.pt.recording import Entry, Mapping, Recording, Turn, code_mappings
from bench.pt.user import Command, comm_record, mmap_record

GUEST_RUN = tools.HERE.parents[1] / "scripts/guest-run"
RECORD_END, TASK_SWITCH = "perf_output_end", "__switch_to"
KERNEL, VDSO = "[kernel.kallsyms]", "[vdso]"
BUILD_ID_NOTE = "notes/.note.gnu.build-id"

SCRIPT = """
{before}
grep -m 2 -E ' ({record_end}|{task_switch})$' /proc/kallsyms >watched
{driver} {save} {command} >stdout
"""
SAVE = f"""
grep . /proc/[0-9]*/comm >names || test -s names
cp --parents --no-preserve=mode /sys/kernel/notes /sys/module/*/{BUILD_ID_NOTE} .
cp /lib/modules/$(uname -r)/modules.order . && uname -r >release
"""


class KernelRecording(Recording):
    """`perf_data` is a folder. A turn ends where the kernel enters __switch_to."""

    def __init__(self, folder: Path, options: Options) -> None:
        super().__init__(folder, options)
        self.kcore_dir = self.perf_data / "kcore_dir"
        self.tids = [int((folder / "pid").read_text())]
        self.records = list(self.dated_records())
        self.turns = list(self.find_turns())
        self.tids = list(dict.fromkeys(turn.tid for turn in self.turns))
        self.mappings = [*self.kernel_mappings(), *self.driver_mappings(), *self.user_mappings()]

    @cached_property
    def symbols(self) -> dict[tuple[str, str], int]:
        """The address of each name, with its module or "". Of namesakes, the first."""
        rows = map(str.split, reversed((self.kcore_dir / "kallsyms").read_text().splitlines()))
        return {(name, "".join(module).strip("[]")): int(address, 16)
                for address, _, name, *module in rows}

    def executions(self, function: str) -> list[Entry]:
        return [entry for entry in self.journal
                if entry.kind == "watched" and entry.numbers[0] == self.symbols[function, ""]]

    def dated_records(self) -> Iterator[Record]:
        data, offset = (self.folder / "records").read_bytes(), 0
        for entry in self.executions(RECORD_END):
            kind, misc, size = struct.unpack_from("<IHH", data, offset)
            body, offset = data[offset + 8:offset + size - 8], offset + size
            if kind in (perf.FORK, perf.EXIT):
                body = body[:16] + struct.pack("<Q", self.timing.nanoseconds(entry.tsc))
            pid, tid = struct.unpack_from("<ii", data, offset - 8)
            yield Record(kind, misc, body, Origin(entry.tsc, pid, tid, 0))
        if offset != len(data):
            raise RuntimeError("the kernel wrote more records than the trace shows")

    def find_turns(self) -> Iterator[Turn]:
        incoming = [struct.unpack("<4xi", each.body)[0] for each in self.records
                    if each.kind == perf.SWITCH_CPU_WIDE and each.misc & perf.MISC_SWITCH_OUT]
        turn = Turn(self.options.first_tsc, self.pid, 0, 0, self.count)
        for tid, entry in zip(incoming, self.executions(TASK_SWITCH), strict=True):
            yield replace(turn, end=entry.numbers[1])
            turn = replace(turn, tsc=entry.tsc, tid=tid, start=entry.numbers[1])
        yield turn

    def kernel_mappings(self) -> list[Mapping]:
        kcore = self.kcore_dir / "kcore"
        return [Mapping(self.options.first_tsc, each.address, each.size, each.offset, str(kcore))
                for each in elf.segments(kcore) if each.kind == elf.PT_LOAD]

    def driver_mappings(self) -> list[Mapping]:
        first = elf.segments(tools.guest_driver())[0]
        return code_mappings(self.options.first_tsc, first.address, first.offset,
                             str(tools.guest_driver()))

    def user_mappings(self) -> Iterator[Mapping]:
        for record, entry in zip(self.records, self.executions(RECORD_END)):
            if record.kind == perf.MMAP2:
                address, size, offset = struct.unpack_from("<QQQ", record.body, 8)
                path = os.fsdecode(record.body[64:].rstrip(b"\0"))
                yield Mapping(entry.tsc, address, size, offset,
                              str(self.folder / "vdso") if path == VDSO else path,
                              (entry.numbers[1],))


def modules(recording: KernelRecording) -> Iterator[tuple[str, Mapping]]:
    release = (recording.folder / "release").read_text().strip()
    paths = {Path(path).stem.replace("-", "_"): f"/lib/modules/{release}/{path}"
             for path in (recording.folder / "modules.order").read_text().split()}
    for line in (recording.kcore_dir / "modules").read_text().splitlines():
        name, size, _, _, _, address, *_ = line.split()
        yield name, Mapping(0, int(address, 16), int(size), 0, paths.get(name, f"[{name}]"))


def opening_records(recording: KernelRecording) -> Iterator[Record]:
    """Yield what perf makes up at its start."""
    start, end = (recording.symbols[name, ""] for name in ("_text", "_etext"))
    origin = Origin(recording.options.first_tsc - 1000, -1, 0, 0)
    for each in (Mapping(0, start, end - start, start, f"{KERNEL}_text"),
                 *(mapping for _, mapping in modules(recording))):
        body = struct.pack("<iiQQQ", -1, 0, each.address, each.size, each.offset)
        yield Record(perf.MMAP, perf.MISC_KERNEL, body + perf.text(each.path), origin)
    for line in (recording.folder / "names").read_text().splitlines():
        path, _, name = line.partition(":")
        pid = int(Path(path).parent.name)
        if pid in recording.tids:
            yield comm_record(name, replace(origin, pid=pid, tid=pid))
    origin = replace(origin, pid=recording.pid, tid=recording.pid)
    yield from (mmap_record(each, origin) for each in recording.driver_mappings())
    yield Record(perf.ITRACE_START, 0, struct.pack("<ii", origin.pid, origin.tid), origin)


def sideband(recording: KernelRecording) -> list[Record]:
    origin = Origin(recording.journal[-1].tsc, recording.pid, recording.pid, 0)
    closing = Record(perf.AUX, 0, struct.pack("<QQQ", 0, recording.size, 0), origin)
    return [*opening_records(recording), *recording.records, closing]


def build_ids(recording: KernelRecording) -> dict[str, bytes]:
    folder = recording.folder
    notes = {each.path: folder / "sys/module" / name / BUILD_ID_NOTE
             for name, each in modules(recording)}
    found = {path: elf.build_id_in(file.read_bytes())
             for path, file in {KERNEL: folder / "sys/kernel/notes", **notes}.items()}
    found |= {each.path: elf.build_id(Path(each.path)) for each in recording.mappings
              if not Path(each.path).is_relative_to(folder / "perf.data")}
    found[VDSO] = found.pop(str(folder / "vdso"), None)
    return {path: build_id for path, build_id in found.items() if build_id}


def cache_vdso(folder: Path) -> None:
    """Put it where perf would, if `folder` were the user's home."""
    name = (elf.build_id(folder / "vdso") or b"").hex()
    link, entry = folder / ".debug/.build-id" / name[:2] / name[2:], Path(VDSO, name)
    (folder / ".debug" / entry).mkdir(parents=True)
    (folder / ".debug" / entry / "vdso").write_bytes((folder / "vdso").read_bytes())
    link.parent.mkdir(parents=True)
    link.symlink_to("../.." / entry)


def run_guest(script: str, folder: Path, options: Options, kernel: str, timeout_s: int) -> None:
    arguments = ["-plugin", options.plugin_argument(tools.plugin(), folder, kernel=True),
                 "-d", "int,mmu", "-D", str(folder / "qemu-log")]
    settings = {"GUEST_QEMU_ARGUMENTS": "\n".join(arguments), "GUEST_RW": str(folder),
                "GUEST_KERNEL": kernel, "GUEST_CPUS": "1", "GUEST_TIMEOUT": str(timeout_s)}
    try:
        subprocess.run([GUEST_RUN, "sh", "-ec", script], cwd=folder, env=os.environ | settings,
                       check=True)
    finally:
        (folder / "qemu-log").unlink(missing_ok=True)


def generate_in_guest(command: Command, folder: Path, saver: Command, before: str = "",
                      options: Options = Options(), kernel: str = "6.12",
                      timeout_s: int = 300) -> KernelRecording:
    """Run the shell script `before` and then trace `command`, both as root in the new `folder`.

    `saver`, with a path added, must make a kcore_dir there. Code that the kernel patches between
    the trace and the saving cannot be decoded. Options that simulate a kernel have no effect.
    """
    folder, options = folder.resolve(), replace(options, cpus=1, cpu_wide_switches=True)
    (folder / "perf.data").mkdir(parents=True)
    save = shlex.join([*map(str, saver), "perf.data/kcore_dir"]) + SAVE
    run_guest(SCRIPT.format(before=before, record_end=RECORD_END, task_switch=TASK_SWITCH,
                            driver=shlex.quote(str(tools.guest_driver())), save=shlex.quote(save),
                            command=shlex.join(map(str, command))),
              folder, options, kernel, timeout_s)
    recording = KernelRecording(folder, options)
    cache_vdso(folder)
    perf.write_perf_data(recording.perf_data / "data", recording, sideband(recording),
                         build_ids(recording), kernel=True)
    return recording
