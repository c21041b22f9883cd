"""weft view: who may ask, and that its answers are those of the other readers."""
import os
import random
import signal
import socket
import subprocess
import sys
from collections import Counter
from urllib.parse import urlsplit

import pytest

from harness import NOBODY, ROOT, Weft, need_root, ordinary_user, public_folder, run
from scripted import PROGRAM, script
from viewing import Viewer

GOLDENS = sorted((ROOT / "tests/golden").glob("*.weft"))
TRACKS = ("calls kernel syscalls states wakeups memory samples marks stalls gaps process").split()
ROW_FIGURES = ("calls", "total_ns", "self_ns", "min_ns", "p50_ns", "p99_ns", "max_ns", "unfinished")
NO_DISPLAY = {name: value for name, value in os.environ.items()
              if name not in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "SUDO_UID", "SUDO_GID")}

EVERY_TRACK = r"""
    thread:100 @10 running:2 main( @100 serve(
    @110 openat,-100,"/etc/x\x20y",0[ @120 k:vfs_open,7( @122 k:lookup( @124 k) @130 k)=-2 @140 ]=-2
    @200 futex[ @210 blocked | @400 woken:101 @420 running:1 @430 ]=0
    @500 mark:"<b>" @510 custom:retry,count=3 @520 sample:main/serve/parse
    @530 mem:load,at=0x40,cycles=315,in=serve,global=table
    @600 stall:30 @700 ) @800 gap:7 @900 ) exit:3
    thread:101 @5 running worker( @390 unlock( @410 ) @450 )
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    with Viewer(script(Weft(tmp_path_factory.mktemp("program")), PROGRAM).trace) as viewer:
        yield viewer


@pytest.fixture(scope="module")
def tracks(tmp_path_factory):
    with Viewer(script(Weft(tmp_path_factory.mktemp("tracks")), EVERY_TRACK).trace) as viewer:
        yield viewer


def random_script(seed):
    """Two threads of recursive calls, with stalls and system calls, in many chunks."""
    pick = random.Random(seed)
    words = []
    for tid in (100, 101):
        words += [f"thread:{tid} +1 main("]
        depth = 0
        for _ in range(400):
            words += [f"+{pick.randint(1, 40)}"]
            roll = pick.random()
            if roll < 0.04:
                words += [f"stall:{pick.randint(1, 90)}"]
            elif roll < 0.1:
                words += ["read,3[ +9", pick.choice(["]=1", "]=-11"])]
            elif depth and roll < 0.5 + depth / 60:
                words += [")"]
                depth -= 1
            else:
                words += [pick.choice(["parse(", "lookup(", "step("])]
                depth += 1
            words += ["|"] * (pick.random() < 0.15)
    return " ".join(words)


@pytest.fixture(scope="module")
def busy(module_weft):
    with Viewer(script(module_weft, random_script(1)).trace) as viewer:
        yield viewer


def calls_of(weft):
    """Return each call as the viewer should give it, from the export."""
    stacks, calls = {}, []
    for event in weft.events():
        stack = stacks.setdefault(event["tid"], [])
        if event["type"] == "enter":
            stack.append(event)
        elif event["type"] == "exit":
            calls.append({"thread": event["tid"] - 100, "name": event["name"],
                          "depth": len(stack) - 1, "stack": [each["name"] for each in stack],
                          "start_ns": stack.pop()["time_ns"], "end_ns": event["time_ns"],
                          "duration_ns": event["duration_ns"]})
    return calls


def name_of(answer, function):
    return answer["functions"][str(function)]["name"]


def event_at(viewer, track, time, thread=0, **more):
    """Return the event, with names in its stack and a dictionary for its details."""
    answer = viewer.get("event", thread=thread, track=track, time=time, **more)
    event = answer["event"]
    return event and {**event, "stack": [name_of(answer, each) for each in event["stack"]],
                      "details": dict(event["details"])}


def folded(flame):
    """Return the self amount of each stack that has any."""
    paths, sums = [], {}
    for node in flame["nodes"]:
        name = node["label"] or name_of(flame, node["function"])
        paths.append(name if node["parent"] < 0 else f"{paths[node['parent']]};{name}")
        if node["self"]:
            sums[paths[-1]] = node["self"]
    return sums


def test_the_address_serves_the_page_and_sets_a_cookie_that_serves_the_rest(program):
    assert program.address == f"http://127.0.0.1:{program.port}/?token={program.token}"
    page = program.request(f"/?token={program.token}")
    assert (page.status, page.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert page.body == (ROOT / "src/view/page/index.html").read_bytes()
    cookie, *attributes = page.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert str(program.port) in cookie.split("=")[0]
    assert program.request("/api/trace", headers={"Cookie": cookie}).status == 200
    for file in (ROOT / "src/view/page").glob("*.css"):
        served = program.request(f"/{file.name}", headers={"Cookie": cookie})
        assert served.body == file.read_bytes()
    head = program.request("/", "HEAD", {"Cookie": cookie})
    assert (head.status, head.body) == (200, b"")


@pytest.mark.parametrize("path", ["/", "/index.html", "/api/trace", "/api/timeline", "/nothing"])
def test_nothing_is_served_without_the_token(program, path):
    wrong = "0" * len(program.token)
    for query, headers in [("", {}), ("?token", {}), (f"?token={wrong}", {}),
                           (f"?token={program.token[:-1]}", {}), (f"?ticket={wrong}", {}),
                           ("", {"Cookie": f"weft_token_{program.port}={wrong}"})]:
        response = program.request(path + query, headers=headers)
        assert response.status == 403
        assert "Set-Cookie" not in response.headers


def test_the_host_must_be_a_loopback_name_at_any_port(program):
    target = f"/api/trace?token={program.token}"
    for host, status in [("localhost:9", 200), ("[::1]:9", 200), ("example.test", 403),
                         (f"127.0.0.1.example.test:{program.port}", 403)]:
        assert program.request(target, headers={"Host": host}).status == status


def test_it_listens_only_on_the_loopback_address(program):
    with open("/proc/net/tcp") as table:
        listening = [row[1] for row in map(str.split, table)
                     if row[3] == "0A" and row[1].endswith(f":{program.port:04X}")]
    assert listening == [f"0100007F:{program.port:04X}"]


def test_every_response_restricts_the_browser(program):
    for target in ("/", f"/?token={program.token}", f"/api/trace?token={program.token}"):
        headers = program.request(target, headers={"Origin": "http://example.test"}).headers
        assert headers["Content-Security-Policy"].startswith("default-src 'self';")
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Referrer-Policy"] == "no-referrer"
        assert headers["Cache-Control"] == "no-store"
        assert "Access-Control-Allow-Origin" not in headers


def test_bad_requests_are_refused_with_a_reason(program):
    token = f"token={program.token}"
    assert program.request(f"/?{token}", "POST").status == 405
    assert program.request(f"/../meson.build?{token}").status == 404
    assert program.request(f"/api/search?{token}&q=a%00b").status == 400
    assert program.request(f"/api/timeline?{token}&from=1&from=2").status == 400
    assert program.request(f"/api/trace?{token}" + "&a=1" * 40).status == 400
    for route, parameters, reason in [
        ("timeline", {"width": "1.5"}, "width: '1.5' is not a whole number from 1 to 8192"),
        ("timeline", {"from_": 5, "to": 5}, "to: it must be later than from"),
        ("flame", {"threads": [0, 2]}, "threads: '2' is not the number of a thread"),
        ("histogram", {}, "function: it is missing"),
        ("search", {"q": "x" * 2000}, "q: it is longer than 1024 bytes"),
        ("functions", {"to": b"\xff"}, "to: "),
    ]:
        assert program.get(route, 400, **parameters)["error"].startswith(reason)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly_and_frees_the_port(weft, number):
    with Viewer(script(weft, PROGRAM).trace) as first:
        assert "another --port" in weft("view", "--no-open", "--port", first.port, status=1).stderr
        with socket.create_connection(("127.0.0.1", first.port)):
            first.process.send_signal(number)
            assert first.process.wait() == 0
    with Viewer(weft.trace, "--port", first.port) as second:
        assert second.port == first.port
        assert second.token != first.token


def test_options_choose_the_first_view_or_are_refused(weft):
    script(weft, PROGRAM)
    with Viewer(weft.trace, "--from", "100ns", "--to", "1s", "--tid", "101") as viewer:
        assert urlsplit(viewer.address).fragment == "from=100&to=1001&threads=1"
    assert "weft cut" in weft("view", "-F", "main", status=2).stderr
    assert "65535" in weft("view", "--port", "65536", status=2).stderr.replace(",", "")
    assert "absent.weft" in weft("view", "absent.weft", status=1).stderr


def test_only_the_viewer_needs_the_http_library(weft):
    (script(weft, PROGRAM).folder / "libmicrohttpd.so.12").touch()
    broken = {"LD_LIBRARY_PATH": str(weft.folder)}
    assert "main" in weft("report", env=broken).stdout
    assert "install libmicrohttpd" in weft("view", env=broken, status=1).stderr


def with_browser(trace, folder, **environment):
    """Return a viewer, and the user id and the address that its browser was started with."""
    os.mkfifo(pipe := f"{folder}/browser")
    os.chmod(pipe, 0o666)
    browser = f"absent-browser:echo $(id -u) %s >{pipe}"
    viewer = Viewer(trace, opens=True, env={**NO_DISPLAY, "BROWSER": browser, **environment})
    return viewer, lambda: run(["cat", pipe]).stdout.split()


def test_the_browser_gets_an_address_that_works_once(weft):
    viewer, started = with_browser(script(weft, PROGRAM).trace, weft.folder)
    with viewer:
        _, address = started()
        assert viewer.token not in address
        first = viewer.request(f"/?{urlsplit(address).query}")
        assert (first.status, first.headers["Location"]) == (303, f"/?token={viewer.token}")
        assert viewer.request(f"/?{urlsplit(address).query}").status == 403


def test_under_sudo_the_browser_and_its_address_are_the_callers(weft):
    need_root()
    ask = ("import socket, sys; s = socket.create_connection(('127.0.0.1', sys.argv[1]));"
           "s.sendall(f'GET /?{sys.argv[2]} HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n'.encode());"
           "print(s.makefile().readline().split()[1])")
    with public_folder() as folder:
        viewer, started = with_browser(script(weft, PROGRAM).trace, folder,
                                       SUDO_UID=str(NOBODY), SUDO_GID=str(NOBODY))
        with viewer:
            user, address = started()
            assert int(user) == NOBODY
            command = [sys.executable, "-I", "-c", ask, viewer.port, urlsplit(address).query]
            stranger = {**ordinary_user(), "user": NOBODY - 1}
            assert run(command, cwd="/", **stranger).stdout == "403\n"
            assert run(command, cwd="/", **ordinary_user()).stdout == "303\n"


def test_without_a_display_it_says_how_to_forward_the_port(weft):
    with Viewer(script(weft, PROGRAM).trace, opens=True, env=NO_DISPLAY,
                stderr=subprocess.PIPE) as viewer:
        advice = viewer.process.stderr.readline()
    assert f"ssh -N -L {viewer.port}:127.0.0.1:{viewer.port}" in advice


def test_trace_lists_threads_and_their_tracks(tracks):
    trace = tracks.get("trace")
    assert (trace["from_ns"], trace["to_ns"], trace["complete"]) == (0, 901, True)
    assert (trace["lost"], trace["gaps"]) == (7, 1)
    assert [(each["tid"], each["from_ns"], each["to_ns"], each["tracks"])
            for each in trace["threads"]] == [
        (100, 10, 900, ["states", "calls", "syscalls", "kernel", "memory", "samples", "marks"]),
        (101, 5, 450, ["states", "calls"])]


def test_timeline_defaults_to_the_whole_trace(program):
    timeline = program.get("timeline")
    assert (timeline["from_ns"], timeline["to_ns"]) == (0, 1001)
    assert timeline["threads"][0]["calls"][0] == [0, 1000, program.function("main"), 0]
    chosen = program.get("timeline", from_=5000, width=10, threads=[1])
    assert [thread["id"] for thread in chosen["threads"]] == [1]


def test_search_ranks_names(program):
    def names(text):
        found = program.get("search", q=text)
        return [name_of(found, function) for function in found["matches"]]

    assert names("P") == ["puts", "parse", "step"]
    assert names("*@libc") == ["puts"]
    assert names("absent") == []


WINDOWS = [({}, []),
           ({"from_": 2000, "to": 6000}, ["--from", "2000ns", "--to", "6000ns"]),
           ({"from_": 3000, "threads": [1]}, ["--from", "3000ns", "--tid", "101"])]


@pytest.mark.parametrize("window, options", WINDOWS)
def test_the_table_is_the_reports(busy, module_weft, window, options):
    table = busy.get("functions", **window)
    assert {name_of(table, row["function"]): [row[key] for key in ROW_FIGURES]
            for row in table["rows"]} == {row["name"]: [row[key] for key in ROW_FIGURES]
                                          for row in module_weft.report(*options)}
    [read] = module_weft.json("report", "--by", "syscall", *options)["syscalls"]
    assert table["syscalls"] == [{key: read[key]
                                  for key in ("name", "calls", "errors", "total_ns")}]


@pytest.mark.parametrize("window, options", WINDOWS)
def test_the_flame_graph_is_the_folded_export(busy, module_weft, window, options):
    flame = busy.get("flame", **window)
    expected = Counter()
    for line in module_weft("export", "--format", "folded", *options).stdout.splitlines():
        expected[line.split()[0]] += int(line.split()[1])
    assert folded(flame) == +expected
    assert any(stack.endswith(";sys_read") for stack in expected)
    assert flame["total"] == sum(expected.values())


@pytest.mark.parametrize("window, options", WINDOWS)
def test_the_histogram_and_its_slowest_call_are_whys(busy, module_weft, window, options):
    function = busy.function("step")
    histogram = busy.get("histogram", function=function, **window)
    why = module_weft.json("why", "step", "-n", 1000, *options)
    durations = [call["duration_ns"] for call in why["slowest"]]
    assert ([histogram[key] for key in ("calls", "p50_ns", "p99_ns", "max_ns")]
            == [why["calls"], why["median_ns"], why["p99_ns"], durations[0]])
    assert sum(bucket["calls"] for bucket in histogram["buckets"]) == why["calls"]
    for bucket in histogram["buckets"]:
        inside = [each for each in durations if bucket["from_ns"] <= each < bucket["to_ns"]]
        assert bucket["calls"] == len(inside)
        assert (bucket["slowest"] or {}).get("duration_ns") == max(inside, default=None)
    for call in why["slowest"][0], why["slowest"][-1]:
        assert busy.get("why", function=function, thread=call["tid"] - 100, start=call["start_ns"],
                        **window) == {**why, "slowest": [call]}


def test_recursive_calls_count_as_nested(busy, module_weft):
    histogram = busy.get("histogram", function=busy.function("step"))
    assert histogram["nested"] > 0
    assert histogram["calls"] + histogram["nested"] == module_weft.calls()["step"]


def test_the_histogram_counts_recursive_calls_on_request(busy, module_weft):
    calls = [call for call in calls_of(module_weft) if call["name"] == "step"]
    histogram = busy.get("histogram", function=busy.function("step"), nested=1)
    [row] = [row for row in module_weft.report() if row["name"] == "step"]
    assert ([histogram[key] for key in ("calls", "incomplete", "max_ns")]
            == [row[key] for key in ("calls", "unfinished", "max_ns")])
    places = {(call["thread"], call["depth"], call["start_ns"], call["end_ns"]) for call in calls}
    for slowest in filter(None, (bucket["slowest"] for bucket in histogram["buckets"])):
        assert tuple(slowest[key] for key in ("thread", "depth", "start_ns", "end_ns")) in places


def test_recursive_calls_that_a_window_cuts_are_incomplete(weft):
    script(weft, "f( @10 f( @30 f( @31 ) @40 f( @90 ) @95 ) @100 k:a( k:b( @110 k:b( @112 k) "
                 "@150 k) k) )")
    with Viewer(weft.trace) as viewer:
        cut = viewer.get("histogram", function=viewer.function("f"), nested=1,
                         **{"from": 20, "to": 60})
        kernel = viewer.get("histogram", function=viewer.function("b"), nested=1)
    assert [cut[key] for key in ("calls", "nested", "incomplete", "p99_ns")] == [3, 2, 2, 1]
    assert kernel["buckets"][0]["slowest"]["depth"] == 2


def test_find_with_no_time_starts_at_the_edge(program):
    assert program.get("find", function=program.function("main"))["call"]["start_ns"] == 0
    assert program.get("find", function=program.function("main"), time=0)["call"] is None
    last = program.get("find", function=program.function("step"), direction="back")
    assert last["call"]["start_ns"] == 600


def test_a_bucket_leads_to_its_call_in_the_kernel_too(tracks):
    [bucket] = tracks.get("histogram", function=tracks.function("lookup"))["buckets"]
    assert bucket["slowest"] == {"thread": 0, "track": "kernel", "depth": 1, "start_ns": 122,
                                 "end_ns": 124, "duration_ns": 2}
    found = tracks.get("find", function=tracks.function("lookup"), time=0)
    assert found["call"] == bucket["slowest"]


def test_why_names_the_waker_or_finds_no_call(tracks):
    serve = tracks.function("serve")
    [call] = tracks.get("why", function=serve, thread=0, start=100)["slowest"]
    [blocked] = [cause for cause in call["causes"] if cause["state"] == "blocked"]
    assert blocked["path"] == ["serve", "futex"]
    assert blocked["woken_by"]["path"] == ["worker", "unlock"]
    assert "no timed call" in tracks.get("why", 404, function=serve, thread=1, start=100)["error"]


def test_every_call_is_found_with_its_true_ends(busy, module_weft):
    calls = calls_of(module_weft)
    for call in calls:
        for time in call["start_ns"], max(call["start_ns"], call["end_ns"] - 1):
            event = event_at(busy, "calls", time, call["thread"], depth=call["depth"])
            assert {key: event[key] for key in call} == call
    assert len(calls) > 300


def test_find_walks_through_a_functions_calls_both_ways(busy, module_weft):
    function = busy.function("lookup")
    calls = [call for call in calls_of(module_weft) if call["name"] == "lookup"]
    starts = sorted({call["start_ns"] for call in calls})
    spans = {(call["thread"], call["depth"], call["start_ns"], call["end_ns"]) for call in calls}
    for direction, time, expected in ("forward", 0, starts), ("back", 10**9, starts[::-1]):
        met = []
        while call := busy.get("find", function=function, time=time, direction=direction)["call"]:
            assert (call["thread"], call["depth"], call["start_ns"], call["end_ns"]) in spans
            met.append(time := call["start_ns"])
        assert met == expected
    assert busy.get("find", function=function, time=0, threads=[1])["call"]["thread"] == 1


def test_the_nearest_event_counts_only_within_reach(program):
    assert event_at(program, "calls", 320, depth=1) is None
    assert event_at(program, "calls", 320, depth=1, within=10) is None
    assert event_at(program, "calls", 320, depth=1, within=500)["name"] == "parse"
    assert event_at(program, "calls", 380, depth=1, within=500)["start_ns"] == 400
    assert event_at(program, "calls", 380, depth=9, within=10**9) is None


@pytest.mark.parametrize("track, time, name, span, details", [
    ("kernel", 125, "vfs_open", (120, 130), {"result": "-2 ENOENT (No such file or directory)"}),
    ("syscalls", 139, "openat", (110, 140),
     {"call": 'openat(dfd: CWD, filename: "/etc/x y", flags: RDONLY)',
      "result": "-1 ENOENT (No such file or directory)"}),
    ("states", 300, "blocked", (210, 400),
     {"woken by": "thread-101/101", "woken from": "worker > unlock"}),
    ("states", 600, "running", (420, 800), {"cpu": "1"}),
    ("wakeups", 402, "wake-up", (400, 400), {"woken by": "thread-101/101"}),
    ("marks", 502, "<b>", (500, 500), {"text": "<b>"}),
    ("marks", 508, "retry", (510, 510), {"event": "retry(count: 3)"}),
    ("samples", 520, "parse", (520, 520), {"counter": "cycles"}),
    ("memory", 533, "load", (530, 530), {"latency": "315", "object": "table", "address": "0x40"}),
    ("stalls", 610, "waited for weft", (600, 630), {}),
    ("gaps", 797, "gap", (800, 800), {"lost": "7"}),
    ("process", 900, "exit", (900, 900), {"status": "3"}),
])
def test_each_track_describes_its_events(tracks, track, time, name, span, details):
    event = event_at(tracks, track, time, within=5)
    assert (event["name"], (event["start_ns"], event["end_ns"])) == (name, span)
    assert details.items() <= event["details"].items()


def test_events_have_their_stacks_and_wakers(tracks):
    in_kernel = event_at(tracks, "kernel", 123, depth=1)
    assert in_kernel["stack"] == ["main", "serve", "vfs_open", "lookup"]
    assert event_at(tracks, "syscalls", 300)["stack"] == ["main", "serve"]
    assert event_at(tracks, "samples", 520)["stack"] == ["main", "serve", "parse"]
    assert event_at(tracks, "states", 300)["waker"] == {"thread": 1, "time_ns": 400}


def test_a_calls_details_have_its_values(weft):
    golden = ROOT / "tests/golden/v1.1-values.weft"
    entry = next(event for event in weft.events(golden) if event.get("args"))
    with Viewer(golden, stderr=subprocess.DEVNULL) as viewer:
        call = viewer.get("find", function=viewer.function(entry["name"]),
                          time=entry["time_ns"] - 1)["call"]
        event = event_at(viewer, "calls", call["start_ns"], call["thread"], depth=call["depth"])
    assert entry["args"].keys() <= event["details"].keys()


def test_a_coroutines_parts_are_events_of_one_call(weft):
    script(weft, "@1 main( @10 task( @20 )switched | @30 task( @35 ) @50 task~10( @80 ) @90 )")
    with Viewer(weft.trace) as viewer:
        first, second = (event_at(viewer, "calls", time, depth=1) for time in (15, 60))
        assert "another stack" in first["details"]["ended"]
        assert "resumed" in second["details"]["began"]
        for start, duration in (10, 40), (30, 5), (50, 40):
            why = viewer.get("why", function=first["function"], thread=0, start=start)
            assert why["slowest"][0]["duration_ns"] == duration


def test_a_trace_of_samples_has_a_table_and_a_flame_graph_of_one_counter(weft):
    script(weft, "@1 sample:main/work @2 sample:main/work @3 sample:main @4 sample:other,faults")
    with Viewer(weft.trace) as viewer:
        flame, table = viewer.get("flame"), viewer.get("functions")
    assert [(name_of(table, row["function"]), row["samples"], row["self_samples"])
            for row in table["samples"]["rows"]] == [("main", 3, 1), ("work", 2, 2)]
    assert (flame["unit"], flame["counter"], flame["total"]) == ("samples", "cycles", 3)
    assert folded(flame) == {"main": 1, "main;work": 2}


def test_deep_stacks_and_many_threads_are_bounded(weft):
    threads = " ".join(f"thread:{200 + i} @1 work( @2 )" for i in range(300))
    script(weft, "+1 down( " * 3000 + "+1 ) " * 3000 + threads)
    with Viewer(weft.trace, stderr=subprocess.DEVNULL) as viewer:
        event = event_at(viewer, "calls", 3000, depth=2999)
        assert (len(event["stack"]), event["stack_omitted"]) == (256, 2744)
        assert viewer.get("flame", threads=[0])["total"] == 5999
        assert len(viewer.get("timeline")["threads"]) == 256
        assert "at most 256" in viewer.get("timeline", 400, threads=list(range(257)))["error"]


def test_names_of_any_bytes_give_valid_json(weft):
    name = b'<img src="x">\\\xff\x1b[2J'
    script(weft, "@1 odd( @9 )", ("name", "odd", name, "symbol", name), ("first-thread", name))
    with Viewer(weft.trace) as viewer:
        expected = weft.report()[0]["name"]
        assert viewer.get("trace")["threads"][0]["name"] == expected
        assert event_at(viewer, "calls", 1)["name"] == expected
        for route in "functions", "flame", "timeline":
            assert name_of(viewer.get(route), 0) == expected


def ask_everything(viewer):
    trace = viewer.get("trace")
    viewer.get("timeline")
    viewer.get("flame")
    table = viewer.get("functions")
    for row in table["rows"][:4]:
        function = row["function"]
        viewer.get("find", function=function, time=0)
        for bucket in viewer.get("histogram", function=function)["buckets"][-1:]:
            call = bucket["slowest"]
            why = viewer.get("why", function=function, thread=call["thread"],
                             start=call["start_ns"])
            assert why["slowest"][0]["duration_ns"] == call["duration_ns"]
    for thread in trace["threads"][:3]:
        for track in TRACKS:
            event = event_at(viewer, track, trace["to_ns"] // 2, thread["id"],
                             within=trace["to_ns"])
            assert event or track not in thread["tracks"] or not trace["complete"]
    return table


@pytest.mark.parametrize("golden", GOLDENS, ids=lambda path: path.name)
def test_older_traces_answer_every_route(weft, golden):
    with Viewer(golden, stderr=subprocess.DEVNULL) as viewer:
        table = ask_everything(viewer)
    assert (sorted(row["calls"] for row in table["rows"])
            == sorted(row["calls"] for row in weft.report(golden)))


def test_an_empty_trace_answers_every_route(weft):
    with Viewer(script(weft, "").trace) as viewer:
        assert ask_everything(viewer)["rows"] == []


def test_damage_is_reported_once_it_is_met(weft):
    content = bytearray(script(weft, random_script(2)).trace.read_bytes())
    marker = bytes(content[16:24])
    chunks = [at for at in range(len(content)) if content.startswith(marker + b"\2\0", at)]
    content[chunks[10] + 100] ^= 0xff
    weft.trace.write_bytes(content)
    with Viewer(weft.trace, stderr=subprocess.DEVNULL) as viewer:
        assert viewer.get("trace")["complete"]
        ask_everything(viewer)
        trace, info = viewer.get("trace"), weft.info()
        assert (trace["complete"], trace["lost"]) == (False, info["lost"])
        assert trace["damage"]
        assert "damaged" in event_at(viewer, "gaps", 0, within=10**6)["details"]["reason"]
    with Viewer(weft.trace, stderr=subprocess.DEVNULL) as viewer:
        viewer.get("timeline")
        assert viewer.get("trace")["damage"]
    weft.trace.write_bytes(content[:len(content) // 2])
    with Viewer(weft.trace, stderr=subprocess.DEVNULL) as viewer:
        assert not viewer.get("trace")["complete"]
        assert ask_everything(viewer)["rows"]


def test_a_trace_that_is_still_written_stays_as_it_was_opened(weft):
    content = script(weft, random_script(2) + " thread:102 @1 late( @2 )").trace.read_bytes()
    weft.trace.write_bytes(content[:len(content) // 2])
    expected = weft.calls()
    with Viewer(weft.trace, stderr=subprocess.DEVNULL) as viewer:
        assert not viewer.get("trace")["grown"]
        with weft.trace.open("ab") as trace:
            trace.write(content[len(content) // 2:])
        assert viewer.get("trace")["grown"]
        table = viewer.get("functions")
    assert {name_of(table, row["function"]): row["calls"] for row in table["rows"]} == expected


def test_a_new_recording_under_the_same_name_changes_nothing(weft):
    with Viewer(script(weft, PROGRAM).trace) as viewer:
        weft.trace.unlink()
        script(weft, "@1 other( @2 )")
        assert len(viewer.get("functions")["rows"]) == 6
