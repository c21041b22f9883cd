"""The openEuler route, in a guest, against a module that fires known records in each layout."""
import shutil
from collections import Counter
from pathlib import Path

import pytest

from guests import guest_step
from harness import NOBODY, need
from openeuler_modules import KERNEL, SOURCES, modules

FLOOD = 60000
NEOVERSE_N1 = "0x00000000413fd0c1"
CLOCK_ERROR_NS = 25_000_000  # in an emulator; a stamp is four times as old when it is fired

# Starting weft takes a guest seconds, so each run tries both a module and a way to record.
# A run's name, its module, and the data source that it must give for 0x1234.
KNOWN_RUNS = {
    "later": ("later_6_6.btf", "0x1234"),
    "later_unnamed": ("later_6_6_unnamed.btf", None),
    "attached": ("6_6.btf", "0x1234"),
    "machine": ("later_6_6.bare", None),
    "contained": ("2024.bare", "0x1234"),
    "example": ("2024_example.btf", "0x34"),
}
OWN = [201, 202, 203, 204, 211, 212, 213, 214, 221, 222, 223, 224, 225, 226]
STRANGERS = [301, 302, 303, 304]

SCRIPT = f"""
# In a mount namespace of its own, where the CPUs are Arm's.
[ -n "$IS_APART" ] || IS_APART=1 exec unshare --mount bash "$0"
for cpu in /sys/devices/system/cpu/cpu[01]; do
    mount -t tmpfs none $cpu && mkdir -p $cpu/regs/identification
    echo {NEOVERSE_N1} >$cpu/regs/identification/midr_el1
done
mkfifo /run/spe-{{requests,replies,gate}}
switch=/proc/sys/kernel/mem_sampling_enable

# with MODULE NAME COMMAND...
with() {{
    local module=$1 name=$2
    shift 2
    insmod $module.ko && echo 1 >$switch || exit
    ./firer stranger &
    local stranger=$!
    "$@" >$name.out 2>$name.err
    echo "$? $(<$switch) $stranger" >$name.ending
    kill $stranger && wait $stranger
    until rmmod spe_${{module%.*}}; do sleep 0.1; done
}}
known() {{ with $1 $2 "${{@:3}}" -o $2.weft -- ./firer known; }}
attach() {{
    ./firer gated &
    local firer=$!
    until grep -q worker attached.out; do sleep 0.1; done
    $WEFT record --sources mem -o attached.weft -p $firer &
    until $WEFT ctl $! status &>/dev/null; do kill -0 $! || return; done
    echo >/run/spe-gate
    wait $!
}}
refusals() {{
    local ask="record --sources mem --mem-route openeuler -o /tmp/refused.weft"
    for option in period=4096 frequency=99 latency=119 branches; do
        $WEFT $ask --mem-$option true 2>${{option%=*}}.refusal && return 1
    done
    # Through a descriptor, as that user may be unable to reach weft's folder.
    setpriv --reuid={NOBODY} /dev/fd/3 $ask true 3<$WEFT 2>user.refusal && return 1
    echo 0 >$switch
    $WEFT $ask true 2>switch.refusal && return 1
    $WEFT record --sources mem -o off.weft true
}}

known later_6_6.btf later $WEFT record --sources mem
known later_6_6_unnamed.btf later_unnamed $WEFT record --sources mem
with 6_6.btf attached attach
known later_6_6.bare machine $WEFT record --sources mem -a
known 2024.bare contained unshare --pid --fork --mount-proc $WEFT record --sources mem
known 2024_example.btf example $WEFT record --sources mem
with 2024.btf live $WEFT trace --sources mem -o live.text -- ./firer known
with 6_6.bare losses $WEFT record --sources mem --mem-latency 231 -o losses.weft -- ./firer losses
with 6_6.bare off refusals
mount -t tmpfs none /proc/sys/kernel && echo 1 >$switch
$WEFT record --sources mem --mem-route openeuler true 2>tracepoint.refusal
"""


@guest_step(kernels=[KERNEL], timeout_s=300)
def fired(weft, kernel):
    shutil.copytree(modules(), weft.folder, dirs_exist_ok=True)
    weft.compile(SOURCES / "firer.c", "gcc", ["-g", "-pthread"], name="firer")
    return SCRIPT


class Run:
    """What one run of weft left."""

    def __init__(self, outcome, name):
        self.outcome, self.trace = outcome, f"{name}.weft"
        self.said = outcome.text(f"{name}.err")
        ended, self.switch, self.stranger = map(int, outcome.text(f"{name}.ending").split())
        assert ended == 0, self.said
        pairs = (line.split("=") for line in outcome.text(f"{name}.out").split() if "=" in line)
        self.told = {key: int(number) for key, number in pairs}

    def events(self, *types):
        return [event for event in self.outcome.events(self.trace) if event["type"] in types]

    def samples(self):
        return sorted(self.events("memory", "branch"), key=lambda sample: sample["latency"])

    def by_latency(self):
        return {sample["latency"]: sample for sample in self.samples()}

    def info(self):
        return self.outcome.info(self.trace)

    def remarks_with(self, words):
        return [remark for remark in self.info()["remarks"] if words in remark]


@pytest.fixture(params=KNOWN_RUNS)
def known(fired, request):
    run = Run(fired, request.param)
    run.name, run.wide_source = request.param, KNOWN_RUNS[request.param][1]
    return run


def check(sample, **expected):
    assert {key: sample[key] for key in expected} == expected


def test_every_field_is_read(known):
    samples, pc, table = known.by_latency(), known.told["pc"], known.told["table"]
    has_source = known.wide_source is not None
    never_known = dict.fromkeys(["issue_latency", "translation_latency", "size", "modified",
                                 "locked"])
    in_main = {"type": "memory", "route": "openeuler", "comm": "firer", **never_known}
    in_table = {"cpu": 1, "ip": hex(pc), "function": "fire_fields", "module": "firer",
                "object": "table", "l1_access": True, "llc_access": True, "tlb_access": True}
    check(samples[201], **in_main, **in_table, op="load", address=hex(table + 8), offset=8,
          field="table.second", physical="0x123456789a8", l1_miss=True, llc_miss=True,
          tlb_miss=True, data_source="0xe" if has_source else None,
          level="dram" if has_source else None)
    check(samples[202], **in_main, **in_table, op="store", address=hex(table), offset=0,
          field="table.first", physical="0x123456789a0", l1_miss=False, llc_miss=False,
          tlb_miss=False, data_source=None, level="L3", remote=None)
    check(samples[203], **in_main, op="load", cpu=0, remote=True, level="remote",
          data_source=known.wide_source, ip=None, address=None, physical=None, l1_access=None,
          llc_access=None, tlb_access=None)
    check(samples[204], type="branch", ip=hex(pc), target=hex(pc + 8), mispredicted=True,
          taken=None)
    assert len(known.remarks_with("keep the data source")) == (not has_source)


def test_a_record_has_the_time_of_its_stamp_or_else_of_its_hit(known):
    start_ns, told = known.info()["start_monotonic_ns"], known.told
    times = {latency: start_ns + sample["time_ns"]
             for latency, sample in known.by_latency().items()}
    assert (told["before_stamp"] - CLOCK_ERROR_NS <= times[211]
            <= told["after_stamp"] + CLOCK_ERROR_NS)
    assert told["before_hits"] <= times[212] <= times[213] <= times[214] <= told["after_hits"]
    assert len(known.remarks_with("have no timestamp")) == 1
    assert len(known.remarks_with("a timestamp outside the recording")) == 1


def test_records_go_to_their_threads_and_those_of_others_are_left_out(known):
    main, worker, child = (known.told[name] for name in ("main", "worker", "child"))
    owners = dict.fromkeys(OWN, (main, main))
    owners.update({221: (main, worker), 222: (main, worker), 223: (child, child),
                   224: (child, child)})
    if known.name == "machine":
        owners.update(dict.fromkeys(STRANGERS, (known.stranger, known.stranger)))
        owners[304] = (-1, -1)
    assert [(sample["latency"], (sample["pid"], sample["tid"]))
            for sample in known.samples()] == sorted(owners.items())
    assert (main == 2) == (known.name == "contained")
    assert len(known.remarks_with("may be another's")) == 1
    assert known.info()["gaps"] == []


def test_the_route_and_the_kernels_filter_are_told(known):
    tracepoint = "spe_record" if KNOWN_RUNS[known.name][0].startswith("2024") else "mm_spe_record"
    description = f"{tracepoint}, loads and stores of 120 cycles or more"
    (route,) = known.info()["memory_routes"]
    check(route, route="openeuler", least_latency=120, description=description)
    assert f"memory is sampled by openeuler ({description})" in known.said
    assert known.switch == 1


def test_trace_prints_the_accesses(fired):
    told = Run(fired, "live").told
    header, *lines = (line.split() for line in fired.text("live.text").splitlines())
    rows = {int(line[3]): dict(zip(header, line)) for line in lines}
    assert header[:6] == ["COMM", "TIME", "PID", "LATENCY", "LADDR", "PADDR"]
    assert sorted(int(line[3]) for line in lines) == [own for own in OWN if own != 204]
    check(rows[201], COMM="firer", PID=str(told["main"]), LADDR=hex(told["table"] + 8),
          PADDR="0x123456789a8", LEVEL="dram", SYMBOL="fire_fields")
    check(rows[224], PID=str(told["child"]), LADDR="-", PADDR="-")
    waited_ms = float(rows[212]["TIME"]) - float(rows[211]["TIME"])
    assert waited_ms * 1e6 >= told["before_hits"] - told["after_stamp"] - CLOCK_ERROR_NS


# A stranger's flood came first, and would have filled the ring if the kernel had let it in.
def test_every_loss_is_counted(fired):
    events = Run(fired, "losses").events("memory", "gap")
    kept = Counter(event["latency"] for event in events if event["type"] == "memory")
    gaps = [(event["reason"], event["lost"]) for event in events
            if event["type"] == "gap" and "weft ctl" not in event["reason"]]
    # 230 is under --mem-latency, and 232 came while weft was disabled.
    assert set(kept) == {231, 234} and kept[234] == 1 and FLOOD / 2 < kept[231] < FLOOD
    assert gaps == [("the ring of SPE records was full", FLOOD - kept[231]),
                    ("kernel.mem_sampling_enable was switched off, or perf took over SPE", None),
                    ("SPE records told of no load, store or branch", 3)]


def test_switched_off_it_stays_off_and_the_next_route_is_taken(fired):
    run = Run(fired, "off")
    assert "`sudo sysctl kernel.mem_sampling_enable=1` switches it on" in run.said
    assert [route["route"] for route in run.info()["memory_routes"]] == ["timer"]
    assert run.switch == 0


@pytest.mark.parametrize("name, remedy", [
    ("period", "leave out --mem-period"), ("frequency", "leave out --mem-frequency"),
    ("latency", "give --mem-latency 120 or more"), ("branches", "leave out --mem-branches"),
    ("user", "run weft with sudo"), ("switch", "sudo sysctl kernel.mem_sampling_enable=1"),
    ("tracepoint", "choose another --mem-route")])
def test_what_it_cannot_do_is_refused(fired, name, remedy):
    Run(fired, "off")
    said = fired.text(f"{name}.refusal")
    assert "openEuler's SPE tracepoint: " in said and remedy in said


def test_another_kernel_is_said_to_lack_it(weft):
    need(not Path("/proc/sys/kernel/mem_sampling_enable").exists(), "this is openEuler",
         installable=False)
    refused = weft.record("true", options=("--sources", "mem", "--mem-route", "openeuler"),
                          status=None)
    assert refused.returncode and "this kernel has no kernel.mem_sampling_enable" in refused.stderr
    assert not weft.trace.exists()
