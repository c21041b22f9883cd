"""libweft-xray, judged by LLVM's own runtime where the two should agree."""
import re
import shutil

import pytest

from bench.xray_library import BUILD_TREE_PACKAGES, xray_flags
from harness import ROOT, need, need_tool, run

PROGRAMS = ROOT / "tests/programs/xray"
SLEDS = ["-O2", "-pthread", "-fxray-instrument"]
MARKED_ONLY = ["-fxray-instruction-threshold=100000", "-fxray-ignore-loops"]


def ours(*options):
    need(BUILD_TREE_PACKAGES.exists(), "needs the build tree", installable=False)
    return xray_flags(BUILD_TREE_PACKAGES, *options)


def build(output, *arguments, compiler="clang"):
    run([need_tool(compiler), *SLEDS, *arguments, "-o", output])
    return output


def assert_is_ours(program):
    symbols = run(["nm", program]).stdout
    assert "weft_xray_entry" in symbols
    assert "__sanitizer" not in symbols and "__xray_FunctionEntry" not in symbols


def output_of_llvm(folder, code, *link_flags):
    program = build(folder / "llvm", code, *link_flags, compiler="clang++")
    assert "__xray_FunctionEntry" in run(["nm", program]).stdout
    return run([program]).stdout


def output_of_both(folder, code, *link_flags):
    """Link the code with each runtime, and return the lines that both print."""
    program = build(folder / "weft", code, *link_flags, *ours(), compiler="clang++")
    assert_is_ours(program)
    lines = run([program]).stdout.splitlines()
    assert lines == output_of_llvm(folder, code, *link_flags).splitlines()
    return lines


def events_code(output, *flags):
    return build(output, PROGRAMS / "events.cpp", *flags, compiler="clang++")


def assert_has_every_kind(lines):
    events = {" ".join(line.split()[1:3]) for line in lines if line.startswith("event ")}
    assert events >= {"leaf 0", "leaf 1", "tail 2", "either 2", "logged 3", "thrower 0"}
    assert {"argument logged 3 1234567890123", "custom hello", "typed 5 ello",
            "__xray_patch() = 1", "__xray_patch_function(id) = 3"} <= set(lines)


@pytest.fixture(scope="module")
def events_object(tmp_path_factory):
    return events_code(tmp_path_factory.mktemp("events") / "events.o", "-c", "-fPIE",
                       "-ffunction-sections")


@pytest.mark.parametrize("flags", [
    "-pie", "-no-pie", "-fuse-ld=gold", "-Wl,--gc-sections", "-fuse-ld=lld -Wl,--gc-sections"])
def test_events_are_those_of_llvm(tmp_path, events_object, flags):
    for linker in re.findall(r"-fuse-ld=(\w+)", flags):
        need(shutil.which(f"ld.{linker}"), f"needs {linker}", installable=False)
    assert_has_every_kind(output_of_both(tmp_path, events_object, *flags.split()))


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_static_programs(tmp_path, events_object, flag):
    program = build(tmp_path / "weft", events_object, flag, *ours(), compiler="clang++")
    assert run([program]).stdout == output_of_llvm(tmp_path, events_object)


def test_without_a_function_index(tmp_path, events_object):
    code = tmp_path / "events.o"
    run(["objcopy", "--remove-section=xray_fn_idx", events_object, code])
    assert_has_every_kind(output_of_both(tmp_path, code))
    assert "xray_fn_idx" not in run(["readelf", "-SW", tmp_path / "weft"]).stdout


def test_function_groups(tmp_path):
    source = tmp_path / "unmarked.cpp"
    source.write_text((PROGRAMS / "events.cpp").read_text().replace(
        "[[clang::xray_always_instrument]]", ""))
    groups = []
    for group in range(2):
        code = build(tmp_path / "events.o", "-c", source, "-fxray-instruction-threshold=1",
                     "-fxray-function-groups=2", f"-fxray-selected-function-group={group}",
                     "-fxray-instrumentation-bundle=function", compiler="clang++")
        groups.append({line.split()[1] for line in output_of_both(tmp_path, code)
                       if line.startswith("event ")})
    assert all(groups) and not groups[0] & groups[1]


def with_map_version(assembly, version):
    """Rewrite the map as older compilers wrote it: with absolute addresses."""
    entry = (r"\.quad\s+(\.Lxray_\w+)-.*\n\s*\.quad\s+([.\w]+)-.*\n"
             r"((?:\s*\.byte.*\n){2})\s*\.byte\s+0x02")
    assembly, count = re.subn(entry, rf".quad \1\n.quad \2\n\3.byte {version}", assembly)
    assert count == len(re.findall(r"^\.Lxray_\w*sled_\d+:", assembly, re.M)) > 0
    if version == 0:  # a custom event's sled was five bytes longer
        assembly = assembly.replace("0xeb, 0x0f", "0xeb, 20\n.fill 5, 1, 0x90")
    return assembly


@pytest.fixture(scope="module")
def events_assembly(tmp_path_factory):
    return events_code(tmp_path_factory.mktemp("events") / "events.s", "-S").read_text()


@pytest.mark.parametrize("version", [0, 1])
def test_older_sled_maps(tmp_path, events_object, events_assembly, version):
    code = tmp_path / "events.s"
    code.write_text(with_map_version(events_assembly, version))
    program = build(tmp_path / "weft", code, "-no-pie", *ours(), compiler="clang++")
    assert run([program]).stdout == output_of_llvm(tmp_path, events_object)


def test_a_newer_sled_map_is_left_alone(tmp_path, events_assembly):
    code = tmp_path / "events.s"
    code.write_text(with_map_version(events_assembly, 3))
    output = run([build(tmp_path / "weft", code, "-no-pie", *ours(), compiler="clang++")]).stdout
    assert "__xray_patch() = 0\n" in output and "\nevent " not in output


def test_a_program_without_sleds(tmp_path):
    lines = output_of_both(tmp_path, events_code(tmp_path / "events.o", "-c",
                                                 "-fno-xray-instrument"))
    assert {"__xray_patch() = 0", "__xray_set_handler(on_event) = 0",
            "__xray_max_function_id() = 0"} <= set(lines)


def test_linking_both_runtimes_fails(tmp_path):
    flags = ours("--cflags", "--libs", "--define-variable=no_llvm_runtime=")
    result = run([need_tool("clang"), *SLEDS, PROGRAMS / "counter.c", *flags, "-o",
                  tmp_path / "both"], status=1)
    assert "multiple definition" in result.stderr


def test_our_header_serves_cxx_and_needs_only_libc(tmp_path):
    source = tmp_path / "events.cpp"
    source.write_text((PROGRAMS / "events.cpp").read_text().replace(
        "<xray/xray_interface.h>", "<weft/xray.h>"))
    program = build(tmp_path / "events", source, *ours(), compiler="clang++")
    assert_has_every_kind(run([program]).stdout.splitlines())
    program = build(tmp_path / "counter", PROGRAMS / "counter.c", *ours())
    assert re.findall(r"NEEDED.*\[(.*)\]", run(["readelf", "-d", program]).stdout) == ["libc.so.6"]


def test_registers_are_kept(tmp_path):
    program = build(tmp_path / "registers", *MARKED_ONLY, f"-I{ROOT}/src",
                    PROGRAMS / "registers.c", PROGRAMS / "registers.S", *ours())
    assert run([program]).stdout == "ok\n"


def test_a_conditional_tail_jump_keeps_its_flags(tmp_path):
    """The runtime of LLVM 14 loses them, so it is no judge here."""
    program = events_code(tmp_path / "events", "-DCONDITIONAL_JUMP", *ours())
    results = {line for line in run([program]).stdout.splitlines() if line.startswith("either")}
    assert results == {"either(sink = 1) = 3", "either(sink = 5) = 6"}


def patching_program(folder, *flags):
    return build(folder / "patching", *MARKED_ONLY, PROGRAMS / "patching.c",
                 "-Wl,--wrap=mprotect", *flags, *ours())


@pytest.fixture(scope="module")
def patching(tmp_path_factory):
    return patching_program(tmp_path_factory.mktemp("patching"))


@pytest.mark.parametrize("scene", ["threads", "steps", "unwind", "ongoing", "refused", "one-range",
                                   "breakpoint"])
def test_patching(patching, scene):
    assert run([patching, scene]).stdout == "ok\n"


def test_sleds_in_two_segments(tmp_path):
    program = patching_program(tmp_path, "-no-pie", "-Wl,--section-start=far_text=0x10000000")
    assert run([program, "two-ranges"]).stdout == "ok\n"


@pytest.mark.parametrize("options, output, calls", [
    ([], "status 3 entries 0\n", {"first": 11, "second": 10}),
    (["-F", "first"], "status 3 entries 10\n", {"first": 11}),
])
def test_the_recorder_keeps_the_sleds_that_it_patched(weft, options, output, calls):
    program = build(weft.folder / "counter", PROGRAMS / "counter.c", *ours())
    assert run([program]).stdout == "status 1 entries 20\n"
    assert weft.record(program, options=options).stdout == output
    assert {name: count for name, count in weft.calls().items()
            if name in ("first", "second")} == calls
