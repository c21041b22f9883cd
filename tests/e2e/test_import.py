"""weft import on files that the tests write: every form, what records become, and bad input."""
import bz2
import gzip
import lzma
import os
import random
import resource
import signal
import stat
import subprocess
import threading

import pytest

import perf_files as perf
from harness import need_tool, run
from perf_files import IN_KERNEL, IN_USER, KERNEL, PID, Writer

TEXT = 0xffffffff81000000


def put(weft, data, name="perf.data"):
    path = weft.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return path


def imported(weft, data, *options):
    weft("import", put(weft, data), *options)
    return weft.events()


def of_type(events, kind, *fields):
    return [tuple(event[field] for field in fields) for event in events if event["type"] == kind]


def shuffled_samples(writer, count, seed):
    """Return each CPU's records, and the samples that they must give."""
    choose = random.Random(seed)
    cpus, wanted = [[], [], []], []
    for index in range(count):
        cpu, ip, period = choose.randrange(3), choose.randrange(1, 2**47), choose.randrange(2**40)
        chain = [ip, *(choose.randrange(1, 2**47) for _ in range(choose.randrange(4)))]
        cpus[cpu].append(writer.sample(5000 + 7 * index, ip, [IN_USER, *chain], cpu=cpu,
                                       period=period, event=1 + index % 2))
        wanted.append((7 * index, cpu, period, ["cpu-clock", "cycles"][index % 2],
                       [hex(each) for each in chain]))
    return cpus, wanted


def in_rounds(cpus, size=900):
    return [record for start in range(0, max(map(len, cpus)), size)
            for cpu in cpus for record in cpu[start:start + size]]


def samples_of(events):
    return [(event["time_ns"], event["cpu"], event["period"], event["counter"],
             [frame["ip"] for frame in event["stack"]])
            for event in events if event["type"] == "sample"]


FORMS = {
    "file": lambda writer, records: writer.file(records),
    "pipe": lambda writer, records: writer.pipe(records),
    "zstd": lambda writer, records: writer.file(writer.compressed(records)),
    "aligned zstd": lambda writer, records: writer.pipe(
        writer.compressed(records, perf.COMPRESSED2)),
}


@pytest.mark.parametrize("order, attr_size", [("<", 64), ("<", 200), (">", 80), (">", 136)])
@pytest.mark.parametrize("form", [*FORMS, "folder"])
def test_every_form_gives_the_samples_in_time_order(weft, form, order, attr_size):
    writer = Writer(order, events=((1, 0), (0, 0)), attr_size=attr_size)
    cpus, wanted = shuffled_samples(writer, 4000, attr_size)
    if form == "folder":
        put(weft, writer.file([writer.comm(0, "main")]), "perf.data/data")
        for cpu, records in enumerate(cpus):
            put(weft, b"".join(writer.compressed(records) if cpu else records),
                f"perf.data/data.{cpu}")
    else:
        put(weft, FORMS[form](writer, in_rounds(cpus)))
    assert weft("import", "perf.data").stderr.startswith("weft: wrote 4,000 samples to trace.weft")
    assert samples_of(weft.events()) == wanted
    assert weft.info()["start_monotonic_ns"] == 5000


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["file", "pipe"])
def test_records_and_facts_reach_the_trace(weft, form, order):
    writer = Writer(order)
    events = imported(weft, getattr(writer, form)(perf.everyday_records(writer),
                                                  perf.everyday_features(writer)))
    assert [(event["time_ns"], event["tid"], event.get("what") or event.get("state")
             or event.get("name") or event["lost"]) for event in events] == [
        (0, PID, "exec"), (30, PID, "blocked"), (40, PID, "running"), (50, PID, 3),
        (60, PID + 1, "[unknown]"), (70, PID, "bpf_f"), (90, PID, "exit")]
    assert (events[0]["path"], events[-1]["status"]) == ("/absent/main", None)
    assert [frame["module"] for frame in events[5]["stack"]] == ["[generated]", "main", "main"]
    info = weft.info()
    assert [info[key] for key in ("command", "host", "kernel", "sources", "clock")] == [
        "perf 'two words'", "elsewhere", "6.1.0", "samples,sched", "perf"]
    assert info["start_realtime_ns"] == 1_700_000_000_000_000_600
    assert [thread["name"] for thread in info["thread_list"]] == ["main", "main"]
    assert "--- exited ---" in weft("replay").stdout


def test_a_child_has_its_parents_code_until_it_executes_and_ids_are_reused(weft):
    writer, child = Writer(), {"pid": 200, "tid": 200}
    events = imported(weft, writer.file([
        writer.comm(0, "shell"), writer.mmap(0, 0x1000, 0x1000, 0, "/absent/shell"),
        writer.lineage(perf.FORK, 10, 200, 200, PID), writer.sample(20, 0x1100, **child),
        writer.comm(30, "first", perf.EXEC, **child),
        writer.mmap(31, 0x5000, 0x1000, 0, "/absent/first", pid=200),
        writer.sample(40, 0x1100, **child), writer.sample(41, 0x5100, **child),
        writer.lineage(perf.EXIT, 50, 200, 200, PID),
        writer.lineage(perf.FORK, 60, 200, 200, PID), writer.sample(70, 0x1100, **child)]))
    assert of_type(events, "sample", "module") == [("shell",), ("[unknown]",), ("first",),
                                                   ("shell",)]
    assert of_type(events, "process", "what") == [("fork",), ("exec",), ("exit",), ("fork",)]
    assert [(thread["tid"], thread["name"]) for thread in weft.info()["thread_list"]] == [
        (200, "first"), (200, "shell")]


def test_the_end_of_a_lone_thread_is_no_exit_of_its_process(weft):
    writer = Writer()
    events = imported(weft, writer.file([writer.sample(1, 1, tid=PID + 1),
                                         writer.lineage(perf.EXIT, 2, PID, PID + 1, 1)]))
    assert [event["type"] for event in events] == ["sample"]


def test_mappings_that_perf_makes_up_at_the_end_count_from_the_start(weft):
    writer = Writer()
    samples = [writer.sample(10 + index, 0x1100) for index in range(3000)]
    events = imported(weft, writer.file([*samples, writer.mmap(0, 0x1000, 4096, 0, "/absent/a")]))
    assert set(of_type(events, "sample", "module")) == {("a",)}


def test_each_counter_of_a_group_gets_what_it_counted(weft):
    writer = Writer(extra_fields=perf.READ, read_format=4 | 8, events=((0, 0), (0, 1)))
    events = imported(weft, writer.file([
        writer.sample(time, 0x1000, readings=[2, cycles, 1, instructions, 2])
        for time, cycles, instructions in [(1, 100, 7), (2, 250, 7), (3, 300, 20)]]))
    assert of_type(events, "sample", "counter", "period") == [
        ("cycles", 100), ("instructions", 7), ("cycles", 150), ("cycles", 50), ("instructions", 13)]


def test_branches_that_are_a_call_stack_replace_the_users_chain(weft):
    writer = Writer(extra_fields=perf.BRANCHES, branch_type=1 << 11)
    events = imported(weft, writer.file([writer.sample(
        1, TEXT, [IN_KERNEL, TEXT, IN_USER, 0x10, 0xbad], KERNEL,
        tail=writer.words([2, 0x20, 0x11, 0, 0x30, 0x21, 0]))]))
    assert samples_of(events)[0][4] == [hex(TEXT), "0x10", "0x20", "0x30"]


def test_what_is_lost_or_unread_is_counted(weft):
    writer = Writer()
    events = imported(weft, writer.file([
        writer.record(perf.LOST, writer.pack("QQ", 1, 5), 10),
        writer.record(perf.LOST_SAMPLES, writer.pack("Q", 2), 20),
        writer.record(perf.THROTTLE, bytes(24), 30), writer.record(60, b"", 40),
        writer.sample(50, 1, [IN_USER, *range(1, 128)]),
        writer.sample(60, TEXT, [IN_KERNEL, TEXT, perf.DEFERRED, 9], KERNEL),
        writer.sample(70, TEXT, misc=perf.GUEST),
        writer.bare(perf.AUXTRACE_INFO, writer.pack("I4x", 3)), writer.aux_chunk(0, bytes(64)),
        writer.record(perf.LOST_SAMPLES, writer.pack("Q", 9), 0)]))
    assert of_type(events, "gap", "time_ns", "lost") == [(0, 5), (10, 2), (60, 4)]
    assert [event.get("truncated") for event in events if "stack" in event] == [True, True, None]
    remarks = "\n".join(weft.info()["remarks"])
    for part in ("paused sampling", "unknown kinds", "deferred", "guest", "64 B of Arm CoreSight"):
        assert part in remarks


def test_a_folders_kcore_dir_names_the_kernel(weft):
    writer = Writer()
    put(weft, writer.file([writer.mmap(0, TEXT, 0x1000, TEXT, "[kernel.kallsyms]_text", KERNEL, -1),
                           writer.sample(1, TEXT + 0x110, misc=KERNEL)]), "perf.data/data")
    symbols = f"{TEXT:x} T _text\n{TEXT + 0x100:x} T schedule\n{TEXT + 0x1000:x} T _etext\n"
    put(weft, symbols.encode(), "perf.data/kcore_dir/kallsyms")
    put(weft, b"", "perf.data/kcore_dir/modules")
    weft("import", "perf.data")
    assert of_type(weft.events(), "sample", "name") == [("schedule",)]
    weft("import", "perf.data/data")
    assert of_type(weft.events(), "sample", "name") == [("[unknown]",)]
    weft("import", "perf.data/data", "--kallsyms", "perf.data/kcore_dir/kallsyms")
    assert of_type(weft.events(), "sample", "name") == [("schedule",)]
    assert "absent" in weft("import", "perf.data/data", "--vmlinux", "absent", status=1).stderr


@pytest.mark.parametrize("listed", [False, True])
def test_a_file_is_used_only_with_its_build_id(weft, listed):
    right = bytes(range(1, 17))
    program = weft.compile("int main(void) { return 0; }", "gcc",
                           ["-no-pie", f"-Wl,--build-id=0x{right.hex()}"], "root/bin/program")
    main = next(int(line.split()[0], 16) for line in run(["nm", program]).stdout.splitlines()
                if line.endswith(" T main"))
    writer = Writer()
    for build_id, name in [(right, "main"), (b"\x77" * 16, "[unknown]")]:
        mapping = writer.mmap(1, 0x401000, 0x1000, 0x1000, "/bin/program",
                              build_id=None if listed else build_id)
        features = {perf.BUILD_IDS: writer.build_id("/bin/program", build_id)} if listed else {}
        events = imported(weft, writer.file([mapping, writer.sample(2, main)], features),
                          "--sysroot", "root")
        assert of_type(events, "sample", "name") == [(name,)]


@pytest.mark.parametrize("form", FORMS)
def test_a_cut_file_keeps_its_first_samples_and_says_so(weft, form):
    writer = Writer()
    whole = FORMS[form](writer, [writer.sample(index, index) for index in range(1, 61)])
    counts = []
    for size in [0, 7, 12, 60, 150, *range(301, len(whole), 402)]:
        result = weft("import", put(weft, whole[:size]), status=None)
        if result.returncode:
            assert (result.returncode, counts, result.stderr.count("weft:")) == (1, [], 1)
            continue
        events = weft.events()
        ips = of_type(events, "sample", "ip")
        assert ips == [(hex(1 + index),) for index in range(len(ips))]
        assert "cut short" in result.stderr and "cut short" in events[-1]["reason"]
        counts.append(len(ips))
    assert counts == sorted(counts) and counts[-1] > 45


def test_a_file_that_perf_did_not_finish_is_read_to_its_end(weft):
    writer = Writer()
    events = imported(weft, writer.file([writer.sample(1, 1), writer.sample(2, 2)],
                                        perf.everyday_features(writer), finished=False))
    assert [event["type"] for event in events].count("sample") == 2
    assert "perf did not finish" in of_type(events, "gap", "reason")[0][0]


def test_unsound_records_and_missing_files_become_gaps(weft):
    writer = Writer(events=((1, 0), (0, 0)))
    put(weft, writer.file([writer.sample(1, 1), writer.bare(perf.SAMPLE, writer.pack("Q", 1)),
                           writer.sample(2, 2, event=9), writer.sample(3, 3)]), "perf.data/data")
    put(weft, writer.sample(4, 4) + bytes(64), "perf.data/data.1")
    weft("import", "perf.data")
    events = weft.events()
    assert of_type(events, "sample", "ip") == [("0x1",), ("0x3",), ("0x4",)]
    gaps = of_type(events, "gap", "lost", "reason")
    assert [lost for lost, _ in gaps] == [2, None, None]
    assert "missing" in gaps[1][1] and "data.1 was read only up to byte 64" in gaps[2][1]


def test_flipped_bytes_give_a_sound_trace_or_one_error(weft):
    choose = random.Random(1)
    for name, seed in perf.seeds():
        for _ in range(6):
            data = bytearray(seed)
            for _ in range(choose.randrange(1, 4)):
                data[choose.randrange(len(data))] ^= 1 << choose.randrange(8)
            result = weft("import", put(weft, data), "--sysroot", ".", status=None,
                          errors="replace")
            if result.returncode:
                assert (result.returncode, result.stderr.count("weft:")) == (1, 1), name
            else:
                assert weft.info()["complete"], name


def test_a_decompression_bomb_is_not_unpacked(weft):
    writer = Writer()
    record = writer.bare(perf.THROTTLE, bytes(65520))
    frame = run([need_tool("zstd"), "-19", "-c"], input=record * 16, text=False).stdout
    bomb = [writer.bare(perf.COMPRESSED, frame * (60000 // len(frame)))] * 100
    result = weft("import", put(weft, writer.file([writer.sample(1, 1), *bomb])), timeout=20)
    assert "unpacks to far more" in result.stderr


def test_memory_does_not_grow_with_the_file(weft):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (32 << 20, 32 << 20))

    writer = Writer()
    cpus = [[writer.sample(1 + 2 * index + cpu, 1, cpu=cpu, tail=bytes(4000))
             for index in range(10000)] for cpu in range(2)]
    result = weft("import", put(weft, writer.file(in_rounds(cpus, 100))), preexec_fn=limit_memory)
    assert result.stderr.startswith("weft: wrote 20,000 samples") and "order" not in result.stderr


def test_standard_input_and_fifos_are_read_and_leave_no_copy(weft):
    writer = Writer()
    data = writer.pipe([writer.sample(1 + index, 1) for index in range(9000)])
    (weft.folder / "tmp").mkdir()
    result = weft("import", "-", input=data, text=False, env={"TMPDIR": "tmp"})
    assert b"9,000 samples" in result.stderr and not os.listdir(weft.folder / "tmp")
    assert b"TMPDIR" in weft("import", "-", input=data, text=False, env={"TMPDIR": "absent"},
                             status=1).stderr
    os.mkfifo(weft.folder / "fifo")
    feeder = threading.Thread(target=(weft.folder / "fifo").write_bytes, args=[data], daemon=True)
    feeder.start()
    assert "9,000 samples" in weft("import", "fifo").stderr


@pytest.mark.parametrize("number, files", [(signal.SIGINT, ["trace.weft"]), (signal.SIGTERM, [])])
def test_ctrl_c_lets_a_pipes_writer_finish_and_other_signals_leave_nothing(weft, number, files):
    writer = Writer()
    with weft.start("import", "-", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        # It is more than a pipe holds, so weft is reading once it is written.
        child.stdin.write(writer.pipe([writer.sample(1 + index, 1) for index in range(9000)]))
        child.stdin.flush()
        child.send_signal(number)
        child.stdin.close()
        assert child.wait(20) == (0 if files else -number)
    assert os.listdir(weft.folder) == files


def test_an_old_trace_is_moved_only_by_a_successful_import(weft):
    writer = Writer()
    put(weft, b"earlier", "trace.weft")
    for data, message in [(b"", "is empty"), (b"text\n", "no recording that weft can import"),
                          (writer.file([]), "no records")]:
        assert message in weft("import", put(weft, data), status=1).stderr
        assert sorted(os.listdir(weft.folder)) == ["perf.data", "trace.weft"]
    recording = put(weft, writer.file([writer.sample(1, 1)]))
    weft("import", recording)
    assert (weft.folder / "trace.weft.old").read_bytes() == b"earlier"
    assert stat.S_IMODE(weft.trace.stat().st_mode) == 0o600
    assert "replace the recording" in weft("import", recording, "-o", recording, status=1).stderr
    assert "No space" in weft("import", recording, "-o", "/dev/full", status=1).stderr
    assert "no recording" in weft("import", "/dev/zero", status=1).stderr
    weft("import", status=2)
    weft("import", recording, "--jobs", "0", status=2)


def test_missing_files_take_one_line_and_info_has_each(weft):
    writer = Writer()

    def lines(count):
        records = [record for index in range(1, count + 1) for record in (
            writer.mmap(index, index << 12, 0x1000, 0, f"/absent/lib{index}"),
            writer.sample(index, index << 12))]
        return weft("import", put(weft, writer.file(records))).stderr.splitlines()[1:]

    assert lines(1) == ["weft: /absent/lib1 was not found, so its functions have no names; "
                        "try --sysroot or --build-id-cache"]
    assert "(lib1, lib2, lib3); try" in lines(3)[0]
    [line] = lines(40)
    assert line.startswith("weft: 40 files") and "lib3, and more in 'weft info'" in line
    assert len(weft.info()["remarks"]) == 40


def test_a_recording_without_samples_says_so_and_a_thread_always_has_a_name(weft):
    writer = Writer()
    assert "no samples" in weft("import", put(weft, writer.file([writer.comm(1, "a")]))).stderr
    assert "no samples" not in weft("import", put(weft, writer.file([writer.sample(1, 1)]))).stderr
    assert [thread["name"] for thread in weft.info()["thread_list"]] == ["[unnamed]"]


@pytest.mark.parametrize("output, arguments", [
    ("perf.data/data.1", ["perf.data"]), ("perf.data/kcore_dir/kcore", ["perf.data"]),
    ("a.1", ["a.sideband"]), ("a.sideband", ["a.0"]),
    ("k", ["perf.data", "--kallsyms", "k"]), ("k", ["perf.data", "--vmlinux", "k.old"]),
    ("dir/modules", ["perf.data", "--kcore-dir", "dir"])])
def test_no_file_that_is_read_is_replaced(weft, output, arguments):
    writer = Writer()
    put(weft, writer.file([writer.sample(1, 1)]), "perf.data/data")
    put(weft, b"precious", "k.old")
    path = put(weft, b"precious", output)
    assert "would replace" in weft("import", *arguments, "-o", output, status=1).stderr
    assert path.read_bytes() == b"precious"


def test_slips_name_their_remedy(weft):
    writer = Writer()
    recording = put(weft, writer.file([writer.sample(1, 1)]))
    for data in (gzip.compress(b"a"), lzma.compress(b"a"), bz2.compress(b"a"),
                 perf.zstd_frame(b"a")):
        assert "decompress it" in weft("import", put(weft, data, "packed"), status=1).stderr
    assert "-o" in weft("import", recording, "-o", "/dev/full", status=1).stderr.splitlines()[1]
    assert "build-id cache" in weft("import", recording, "--build-id-cache", "no", status=1).stderr
    weft("import", recording, env={"PERF_BUILDID_DIR": "no"})
    assert "trace already" in weft("import", "trace.weft", "-o", "other", status=1).stderr
    for order in "<>":
        put(weft, Writer(order).file([]))
        assert "weft import" in weft("report", recording, status=1).stderr


def test_another_users_recording_names_the_remedy(weft):
    put(weft, b"PERFILE2").chmod(0)
    plain = [need_tool("setpriv"), "--bounding-set", "-all"] if os.geteuid() == 0 else []
    assert "chown" in run([*plain, weft.path, "import", weft.folder / "perf.data", "-o",
                           "/dev/null"], status=1).stderr
