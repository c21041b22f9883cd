"""weft import on the containers of Intel PT: perf's buffers, and simple-pt's files."""
import pytest

import perf_files as perf
from bench.pt.options import Options
from bench.pt.simple_pt import write_simple_pt
from bench.pt.user import generate
from harness import ROOT, need, need_tool
from perf_files import PID, Writer, pt_packets

SOURCE = """
__attribute__((noipa)) int leaf(int number) { return number * 3; }
int main(void)
{
    volatile int sum = 0;
    for (int i = 0; i < 500; i++)
        sum += leaf(i);
    return 0;
}
"""


def import_pt(weft, records, config=perf.TSC_BIT):
    (weft.folder / "perf.data").write_bytes(Writer(events=((perf.PT_TYPE, config),)).file(records))
    weft("import", "perf.data")
    return weft.info()


def losses(weft):
    return [event["reason"] for event in weft.events()
            if event["type"] == "gap" and "mapping" not in event["reason"]]


def test_packets_go_on_across_padding_and_the_trace_starts_with_the_first(weft):
    writer, stream = Writer(), pt_packets(700, 20) + pt_packets(900, 20)
    chunks = [writer.aux_chunk(start, stream[start:start + 37])
              for start in range(0, len(stream), 37)]
    info = import_pt(weft, [writer.pt_info(), writer.comm(800, "main"), *chunks])
    assert (info["pt"]["packets"]["tip_pge"], info["pt"]["packets"]["psb"]) == (40, 2)
    assert (info["start_monotonic_ns"], info["pt"]["last_ns"], info["clock"]) == (700, 200, "perf")
    assert losses(weft) == []


def test_a_full_buffer_is_a_gap(weft):
    writer, first = Writer(), pt_packets(700, 3)
    import_pt(weft, [writer.pt_info(),
                     writer.record(perf.AUX, writer.pack("3Q", 0, len(first), 1), 710),
                     writer.aux_chunk(0, first + pt_packets(900, 3))])
    assert losses(weft) == ["perf's AUX buffer was full"]


def test_snapshots_count_what_they_share_once(weft):
    writer = Writer()
    stream = b"".join(pt_packets(1000 + index, 10) for index in range(10))
    size = len(stream) // 10
    spans = [(0, 3 * size + 50), (size + 9, 5 * size), (7 * size - 3, 10 * size)]
    info = import_pt(weft, [writer.pt_info(snapshots=True),
                            *(writer.aux_chunk(0, stream[start:end]) for start, end in spans)])
    assert (info["pt"]["packets"]["tip_pge"], info["pt"]["packets"]["psb"]) == (80, 8)
    assert losses(weft) == ["nothing was kept between two snapshots"]


def test_without_a_tsc_the_clock_counts_instructions(weft):
    writer = Writer()
    info = import_pt(weft, [writer.pt_info(), writer.comm(800, "main", perf.EXEC),
                            writer.aux_chunk(0, pt_packets(700, 3), cpu=-1)], config=0)
    assert (info["clock"], info["start_monotonic_ns"]) == ("instructions", 0)
    assert [(thread["tid"], thread["name"]) for thread in info["thread_list"]] == [(PID, "main")]


@pytest.mark.parametrize("name, tid", [("skylake", 3174), ("skylake-piped", 3587)])
def test_all_of_a_real_recording_belongs_to_the_traced_task(weft, name, tid):
    recording = ROOT.parent / f"shared/recordings/pt/{name}.perf.data"
    need(recording.exists(), "needs ../shared", installable=False)
    assert len(weft("import", recording).stderr.splitlines()) == 4
    assert {event["tid"] for event in weft.events() if event["type"] == "gap"} == {tid}
    assert all(thread["name"] for thread in weft.info()["thread_list"])
    text = weft("info", "--all").stdout
    assert "TIP.PGD" in text and "Decoded    0 instructions" in text and "_ns" not in text


def test_the_import_tells_what_decoding_could_not_follow(weft):
    writer = Writer(events=((perf.PT_TYPE, perf.TSC_BIT),))
    poke = writer.record(perf.TEXT_POKE, writer.pack("QHH2s2s", 0x1000, 2, 2, b"ab", b"cd"), 5)
    (weft.folder / "perf.data").write_bytes(
        writer.file([writer.pt_info(), poke, writer.aux_chunk(0, bytes(64))]))
    told = weft("import", "perf.data").stderr
    assert "the kernel's code, which decoding does not follow: 1" in told and "no PSB" in told
    assert told.splitlines()[1:] == [f"weft: {remark}" for remark in weft.info()["remarks"]]


@pytest.fixture(scope="module")
def recording(module_weft):
    need_tool("qemu-x86_64")
    return generate([module_weft.compile(SOURCE, "gcc", ["-static"])], module_weft.folder / "run",
                    Options(pip=True))


def test_simple_pt_gives_the_calls_that_perfs_container_does(weft, recording):
    weft("import", recording.perf_data)
    calls, duration = weft.calls(), weft.info()["pt"]["last_ns"] - weft.info()["pt"]["first_ns"]
    assert calls["leaf"] == 500
    sideband = write_simple_pt(recording, weft.folder / "ptout")
    for name in (sideband, f"ptout.{recording.streams[0].cpu}"):
        weft("import", name)
        assert weft.calls() == calls
        assert weft.info()["pt"]["last_ns"] == pytest.approx(duration, abs=2)
        assert [thread["pid"] for thread in weft.info()["thread_list"]] == [recording.pid]


@pytest.mark.parametrize("line", ["0.0 7 1234000 {0.address:x} {0.offset:08x} {0.size} \t{0.path}",
                                  "5.25 7 1234000 0 0\t{0.path}"])
def test_simple_pts_other_kinds_of_line(weft, recording, line):
    sideband = write_simple_pt(recording, weft.folder / "ptout")
    sideband.write_text(line.format(recording.mappings[0]) + "\nnonsense\n")
    assert "not understood: 1" in weft("import", sideband).stderr
    assert (weft.calls()["leaf"], weft.info()["clock"]) == (500, "instructions")


def test_simple_pt_says_which_of_its_files_is_missing(weft):
    (weft.folder / "a.sideband").write_text("meta family 6\n")
    assert "no trace beside it" in weft("import", "a.sideband", status=1).stderr
    (weft.folder / "b.0").write_bytes(b"\x55" * 99 + pt_packets(5, 4))
    assert "no .sideband file" in weft("import", "b.0").stderr
    assert weft.info()["pt"]["packets"]["tip_pge"] == 4
