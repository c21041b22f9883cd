"""What libipt and perf make of a recording. An error of theirs, or a time-out, is an exception."""
import subprocess
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.pt import tools
from bench.pt.options import Timing
from bench.pt.recording import Addresses, Recording, Stream

TIMEOUT_S = 120


class JudgeError(Exception):
    pass


def output_of(command: Sequence[str], timeout_s: float) -> bytes:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True,
                            timeout=timeout_s)
    if result.returncode:
        raise JudgeError(f"{command[0]}: {result.stderr.decode(errors='replace')}")
    return result.stdout


def libipt_settings(mode: str, stream: Path, timing: Timing) -> list[str]:
    return [str(word) for word in (tools.libipt_judge(), mode, stream, timing.mtc_period,
                                   timing.tsc_ticks, timing.crystal_ticks, timing.nominal_ratio)]


def libipt_command(mode: str, recording: Recording, stream: Stream) -> list[str]:
    """Return the command for the mode `instructions`, `hash` or `blocks`; see libipt_judge.c."""
    command = libipt_settings(mode, stream.path, recording.timing)
    index = recording.streams.index(stream)
    for each in recording.mappings:
        if Path(each.path).is_file():
            position = each.positions[index] if index < len(each.positions) else 0
            command += map(str, (position, each.address, each.size, each.offset, each.path))
    return command


def libipt_addresses(recording: Recording, stream: Stream,
                     timeout_s: float = TIMEOUT_S) -> Addresses:
    return array("Q", output_of(libipt_command("instructions", recording, stream), timeout_s))


def libipt_hash(recording: Recording, stream: Stream, timeout_s: float = TIMEOUT_S) -> int:
    return int(output_of(libipt_command("hash", recording, stream), timeout_s))


def libipt_count(recording: Recording, stream: Stream, timeout_s: float = TIMEOUT_S) -> int:
    """Return the number of instructions that the block decoder finds."""
    return int(output_of(libipt_command("blocks", recording, stream), timeout_s))


def libipt_times(stream: Path, timing: Timing, timeout_s: float = TIMEOUT_S) -> dict[int, int]:
    """Return the TSC, without its top byte, after each TSC, MTC and CYC packet, by its offset."""
    lines = output_of(libipt_settings("times", stream, timing), timeout_s).splitlines()
    return {int(offset): int(tsc) for offset, tsc in map(bytes.split, lines)}


def perf_command(recording: Recording, *options: str) -> list[str]:
    """Return a `perf script` that uses the recording's cache of build ids, and not the user's."""
    return ["perf", "--buildid-dir", str(recording.folder / ".debug"), "script",
            "-i", str(recording.perf_data), *options]


def perf_instructions(recording: Recording,
                      timeout_s: float = TIMEOUT_S) -> Iterator[tuple[int, int]]:
    """Yield each tid and address. Overflows are no error. This takes seconds a million."""
    text = output_of(perf_command(recording, "--itrace=i1ie-o", "-F", "tid,ip"), timeout_s)
    for line in text.splitlines():
        try:
            tid, address = line.split()
        except ValueError:
            raise JudgeError(f"perf: {line.decode()}") from None
        yield int(tid), int(address, 16)


def perf_addresses(recording: Recording, timeout_s: float = TIMEOUT_S) -> dict[int, Addresses]:
    """Return each thread's instructions."""
    threads: dict[int, Addresses] = defaultdict(lambda: array("Q"))
    for tid, address in perf_instructions(recording, timeout_s):
        threads[tid].append(address)
    return dict(threads)


def first_difference(found: Addresses, truth: Addresses) -> str | None:
    """Describe it briefly, where pytest would take minutes. None if they are equal."""
    if found == truth:
        return None
    index = next((index for index, (one, other) in enumerate(zip(found, truth)) if one != other),
                 min(len(found), len(truth)))
    nearby = [" ".join(map(hex, each[max(index - 3, 0):index + 3])) for each in (found, truth)]
    return (f"{len(found)} instructions in place of {len(truth)} differ at {index}: "
            f"found {nearby[0]}, but ran {nearby[1]}")
