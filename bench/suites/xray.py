"""One program, linked once with libweft-xray and once with LLVM's runtime."""
from functools import partial
from pathlib import Path

from bench.builds import BUILDS
from bench.context import Context
from bench.measure import BenchError, best_of, output_of, timed
from bench.table import Row, divided
from bench.workload_cache import SOURCES, libraries_of
from bench.xray_library import BUILD_TREE_PACKAGES, xray_flags

CHANGES = ["first patch", "patch", "unpatch"]


def linked(output: Path, runtime: list[str]) -> Path:
    output_of([*BUILDS["xray"].command(), SOURCES / "xray_api.c", *libraries_of("sql", "xray"),
               *runtime, "-ldl", "-lm", "-o", output])
    return output


def measure(context: Context) -> list[Row]:
    """XRay's interface on SQLite, with each runtime"""
    programs = {"weft": linked(context.scratch / "api-weft", xray_flags(BUILD_TREE_PACKAGES)),
                "XRay": linked(context.scratch / "api-llvm", [])}
    size = str(context.rows)
    calls = {name: int(output_of([program, "handled run", size]).split()[1])
             for name, program in programs.items()}
    if not calls["weft"] or calls["weft"] != calls["XRay"]:
        raise BenchError(f"the runtimes' handlers saw different numbers of calls: {calls}")
    best = best_of(context.rounds, "xray",
                   {f"{name} {step}": partial(timed, [program, step, size])
                    for step in ["set-up", *CHANGES, "plain run", "handled run"]
                    for name, program in programs.items()})
    rows = [Row("set-up, which XRay does before main, us",
                {"weft": best["weft set-up"].program_ns / 1e3})]
    for step in CHANGES:
        us = {name: best[f"{name} {step}"].program_ns / 1e3 for name in programs}
        rows += [Row(f"{step}, us", us),
                 Row(f"{step}, x XRay's", divided(us, us["XRay"]), ("<", 1))]
    added = {name: (best[f"{name} handled run"] - best[f"{name} plain run"]).program_ns
             for name in programs}
    return [*rows, Row("added to a call by a counting handler, ns", divided(added, calls["weft"]))]
