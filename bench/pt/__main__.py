"""Runs a command under QEMU, and writes the Intel PT that it would give, with the truth."""
import argparse
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

from bench.pt.options import Options
from bench.pt.simple_pt import write_simple_pt
from bench.pt.user import generate


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.pt", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder")
    parser.add_argument("--simple-pt", action="store_true", help="also write simple-pt's ptout.*")
    for each in fields(Options):
        flag, meaning = "--" + each.name.replace("_", "-"), each.metadata["help"]
        meaning += f" (default: {each.default})"
        if each.type is bool:
            parser.add_argument(flag, action=argparse.BooleanOptionalAction, default=each.default,
                                help=meaning)
        else:
            parser.add_argument(flag, type=int, metavar="N", default=each.default, help=meaning)
    parser.add_argument("command", nargs="+", metavar="CMD")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    try:
        options = Options(**{each.name: getattr(arguments, each.name) for each in fields(Options)})
        arguments.output.mkdir(parents=True)
        recording = generate(arguments.command, arguments.output, options)
        if arguments.simple_pt:
            write_simple_pt(recording, arguments.output / "ptout")
    except (OSError, RuntimeError, ValueError, subprocess.SubprocessError) as problem:
        sys.exit(f"bench.pt: {problem}")
    for stream in recording.streams:
        print(f"{stream.path}: {stream.path.stat().st_size} bytes, {stream.count} instructions, "
              f"hash {stream.hash:#x}")


main()
