"""`weft list --kernel`, and what `weft doctor` says of kernel probes."""
import json

import pytest

from guests import guest_step
from harness import need_root

MECHANISMS = ("fentry", "kprobe-multi", "kprobe")


@guest_step()
def listing(weft, kernel):
    # The second list has to reach tracefs and debugfs by itself.
    return """
        set -e
        $WEFT doctor --format json >doctor
        $WEFT list --kernel --format json vfs_write _printk do_exit ksys_write+4 ovl_read_iter \
            __x64_sys_getpid migrate_disable start_kernel ftrace_caller do_trap >few
        unshare --mount sh -c 'umount -R /sys/kernel/debug /sys/kernel/tracing &&
            $WEFT list --kernel --format json "[sv][ef]*" do_trap' >many
        grep -w vfs_write /proc/kallsyms >address
    """


def rows(outcome, name, key="functions"):
    assert outcome.status == 0
    return {row["name"]: row for row in json.loads(outcome.text(name))[key]}


def test_doctor_knows_each_kernels_mechanisms(listing):
    checks = rows(listing, "doctor", "checks")
    has_multi = listing.kernel != "6.1"
    assert [checks[name]["works"] for name in MECHANISMS] == [True, has_multi, True]
    assert checks["kallsyms"]["works"]
    assert has_multi or "CONFIG_FPROBE" in checks["kprobe-multi"]["remedy"]


def test_a_function_has_its_address_and_module(listing):
    few = rows(listing, "few")
    assert few["vfs_write"]["address"] == "0x" + listing.text("address").split()[0]
    assert few["vfs_write"]["module"] == "vmlinux"
    assert few["ovl_read_iter"]["module"] == "overlay"


@pytest.mark.parametrize("name, tracing, mechanism", [
    ("vfs_write", "full", "fentry"),
    ("ovl_read_iter", "full", "fentry"),
    ("__x64_sys_getpid", "full", "fentry"),
    ("_printk", "full", "kprobe"),
    ("do_exit", "full", "kprobe"),
])
def test_each_function_has_its_mechanism(listing, name, tracing, mechanism):
    row = rows(listing, "few")[name]
    assert (row["tracing"], row["mechanism"]) == (tracing, mechanism)


def test_a_function_starts_after_its_endbr_too(listing):
    assert ("ksys_write+0x4" if listing.kernel == "6.1" else "ksys_write") in rows(listing, "few")


@pytest.mark.parametrize("name, reason", [
    ("migrate_disable", "probes are made of"), ("start_kernel", "__init"), ("do_trap", "blacklist"),
    ("ftrace_caller", "notrace"),
])
def test_a_refusal_has_its_reason(listing, name, reason):
    row = rows(listing, "few")[name]
    assert (row["tracing"], row["mechanism"]) == ("skipped", None)
    assert reason in row["reason"]


def test_a_wide_glob_needs_kprobe_multi(listing):
    many = rows(listing, "many")
    assert not [name for name in many if ".cold" in name]
    assert "blacklist" in many["do_trap"]["reason"]
    used = {row["mechanism"] for row in many.values()} - {None}
    assert used == ({"fentry", "kprobe"} if listing.kernel == "6.1" else {"kprobe-multi"})


def test_a_kernel_without_probes_is_listed_with_its_refusals(weft):
    need_root()
    checks = {check["name"]: check for check in weft.json("doctor")["checks"]}
    if any(checks[name]["works"] for name in MECHANISMS) or not checks["kallsyms"]["works"]:
        pytest.skip("this kernel allows probes, or hides its symbols")
    result = weft("list", "--kernel", "--format", "json", "vfs_write")
    assert [row["tracing"] for row in json.loads(result.stdout)["functions"]] == ["skipped"]
    for name in MECHANISMS:
        assert checks[name]["detail"] in result.stderr
        assert checks[name]["remedy"]


def test_an_ordinary_user_is_sent_to_sudo(unprivileged_weft):
    checks = {check["name"]: check for check in unprivileged_weft.json("doctor")["checks"]}
    assert all("sudo" in checks[name]["remedy"] for name in MECHANISMS)
    assert "sudo" in unprivileged_weft("list", "--kernel", "vfs_write", status=None).stderr


def test_bad_input(weft):
    assert "offset" in weft("list", "--kernel", "vfs_write+z", status=1).stderr
    assert "--patches" in weft("list", "--kernel", "--patches", status=2).stderr
    assert "unexpected" in weft("list", "one", "two", status=2).stderr
