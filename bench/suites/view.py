"""How quickly `weft view` draws a timeline: the server alone, and in Chromium."""
import http.client
import json
import random
import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from bench import npm_tools
from bench.context import Context
from bench.measure import BenchError, output_of
from bench.running import PATIENCE_S, Running
from bench.table import Row
from bench.workload_cache import workload

FIB = 41
EVENTS = 1_071_657_182  # two for each of its calls
WIDTH = 2000
ZOOM_STEP = 1.5
NARROWEST_NS = 500
PANS = 3


class Client:
    """Asks a server that has just been started."""

    def __init__(self, server: Running) -> None:
        self.address = urlsplit(server.expect(r"http://\S+")[0])
        self.connection = http.client.HTTPConnection(self.address.netloc, timeout=PATIENCE_S)

    def get(self, route: str, parameters: dict[str, int]) -> Any:
        self.connection.request("GET", f"/api/{route}?{self.address.query}&{urlencode(parameters)}")
        response = self.connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise BenchError(f"/api/{route} answered {response.status}: {body[:200]!r}")
        return json.loads(body)

    def timeline_ms(self, window: dict[str, int]) -> float:
        """Return the time until an answer is as fine as the pixels."""
        start = time.monotonic()
        while self.get("timeline", {"width": WIDTH, **window})["refining"]:
            pass
        return (time.monotonic() - start) * 1e3


def windows(from_ns: int, to_ns: int) -> Iterator[dict[str, int]]:
    """At each zoom level, a new place and then a few pans by a whole window."""
    choose = random.Random(1)
    span = to_ns - from_ns
    while (span := int(span / ZOOM_STEP)) >= NARROWEST_NS:
        start = choose.randrange(from_ns, to_ns - span)
        for left in range(start, min(start + (PANS + 1) * span, to_ns), span):
            yield {"from": left, "to": left + span}


def peak_memory_so_far_mb(pid: int) -> float:
    peak = re.search(r"^VmHWM:\s+(\d+) kB$", Path(f"/proc/{pid}/status").read_text(), re.M)
    assert peak, "every process has one"
    return int(peak[1]) * 1024 / 1e6


def measure_server(weft: Path, trace: Path) -> list[Row]:
    start = time.monotonic()
    with Running([weft, "view", "--no-open", trace]) as server:
        client = Client(server)
        whole = client.get("trace", {})
        first = client.get("timeline", {"width": WIDTH})
        first_ms = (time.monotonic() - start) * 1e3
        refined_ms = first_ms + (client.timeline_ms({}) if first["refining"] else 0)
        if whole["events"] < EVENTS or not any(thread["calls"] for thread in first["threads"]):
            raise BenchError(f"the viewer does not show the {EVENTS:,} events of fib {FIB}")
        moves_ms = [client.timeline_ms(window)
                    for window in windows(whole["from_ns"], whole["to_ns"])]
        memory_mb = peak_memory_so_far_mb(server.pid)
    return [Row("from its start to the first timeline, ms", {"weft": first_ms}, ("<=", 1000)),
            Row("the same until it is fully refined, ms", {"weft": refined_ms}),
            Row(f"median of {len(moves_ms)} new zooms and pans, ms",
                {"weft": statistics.median(moves_ms)}),
            Row("the slowest of them, ms", {"weft": max(moves_ms)}, ("<=", 100)),
            Row("peak memory, MB", {"weft": memory_mb}, ("<", 500))]


def measure_page(weft: Path, trace: Path) -> list[Row]:
    npm_tools.install()
    page = json.loads(output_of(["node", npm_tools.ROOT / "bench/view_page.mjs", weft, trace]))
    memory_mb = page["server_peak_kb"] * 1024 / 1e6
    moves = page["refined_ms"]
    return [Row("in Chromium: to the first timeline, ms",
                {"weft": page["first_ms"]}, ("<=", 1000)),
            Row("the same until it is fully refined, ms", {"weft": page["first_refined_ms"]}),
            Row(f"median of {moves['count']} zooms and pans, ms", {"weft": moves["median"]}),
            Row("the slowest of them, ms", {"weft": moves["max"]}, ("<=", 100)),
            Row("the server's peak memory, MB", {"weft": memory_mb}, ("<", 500))]


def measure(context: Context) -> list[Row]:
    """The viewer on a billion events"""
    trace = context.scratch / "fib.weft"
    program = workload("fib", "xray")
    output_of([context.weft_path, "record", "-o", trace, "--", program, str(FIB), "1"])
    try:
        return [*measure_server(context.weft_path, trace), *measure_page(context.weft_path, trace)]
    finally:
        trace.unlink()
