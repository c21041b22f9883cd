"""The symbols and code of real kernels: live, saved, and from the kernel's own image."""
import lzma
import os
import stat
import struct
from collections import namedtuple
from pathlib import Path

import pytest

from guests import guest_step
from harness import WEFT, need, need_root, need_tool, run
from module_file import ModuleFile

KERNEL_DUMP = WEFT.parent / "tests/unit/kernel_dump"
MODULE = "fat"

Symbol = namedtuple("Symbol", "name module address size kind")


def dump_tool():
    need(KERNEL_DUMP.exists(), "kernel_dump is not built")
    return KERNEL_DUMP


class Table:
    """What kernel_dump printed."""

    def __init__(self, text):
        rows = [line.split() for line in text.splitlines()]
        self.starts = {row[1]: int(row[3], 16) for row in rows if row[0] == "module"}
        self.build_ids = {row[1]: row[2] for row in rows if row[0] == "build-id"}
        self.symbols = [Symbol(row[1], row[2], int(row[3], 16), int(row[4], 16), row[5])
                        for row in rows if row[0] == "symbol"]

    def functions(self, module):
        return [each for each in self.symbols if each.module == module and each.kind == "code"]


@guest_step()
def loaded(weft, kernel):
    return f"""
        set -e
        modprobe {MODULE}
        cp "$(modinfo -n {MODULE})" .
        modules=$(awk '$5 ~ "^/usr/lib/modules/" {{print $4}}' /proc/self/mountinfo)
        echo "${{modules%/lib/modules/*}}/boot/vmlinuz-$(uname -r)" >image
        {dump_tool()} build-id vmlinux {MODULE} absent >ids
        {dump_tool()} folder /proc {MODULE} >table
        {dump_tool()} save /proc kcore_dir
    """


def module_file(loaded):
    assert loaded.status == 0
    return ModuleFile(next(loaded.folder.glob(f"{MODULE}.ko*")))


def compare(module, table, text, shift=0):
    """Return how many bytes the functions have, how many were compared, and how many differ."""
    addresses = {}
    for symbol in table.functions(MODULE):
        addresses.setdefault(symbol.name, []).append(symbol.address - table.starts[MODULE] + shift)
    total = compared = wrong = 0
    for function in module.functions():
        total += len(function.code)
        compared += len(function.fixed)
        wrong += min(sum(text[start + at:start + at + 1] != function.code[at:at + 1]
                         for at in function.fixed) for start in addresses[function.name])
    return total, compared, wrong


def test_a_modules_bytes_through_kcore_match_its_file(loaded):
    module, table = module_file(loaded), Table(loaded.text("table"))
    text = (loaded.folder / f"{MODULE}.text").read_bytes()
    total, compared, wrong = compare(module, table, text)
    print(f"{compared} of {total} bytes were compared")
    assert wrong == 0
    assert total > 30000 and compared > 0.8 * total
    for shift in (1, 16, 4096):
        assert compare(module, table, text, shift)[2] > 0.8 * compared


def test_a_modules_functions_have_their_names_and_sizes(loaded):
    table = Table(loaded.text("table"))
    text_size = (loaded.folder / f"{MODULE}.text").stat().st_size
    functions = table.functions(MODULE)
    assert functions[-1].address + functions[-1].size <= table.starts[MODULE] + text_size
    assert not any(symbol.name.startswith("__pfx_") for symbol in functions)
    close = 0
    in_file = list(module_file(loaded).functions())
    for function in in_file:
        found = [symbol for symbol in functions if symbol.name == function.name]
        # The last is only known to reach the end of its page.
        assert any(symbol.size >= len(function.code) or symbol.address == functions[-1].address
                   for symbol in found), function.name
        close += any(symbol.size < len(function.code) + 16 for symbol in found)
    assert close > 0.95 * len(in_file)


@pytest.fixture(scope="module")
def saved(loaded):
    """The table and the texts, as read on another kernel from the saved kcore_dir."""
    assert loaded.status == 0
    folder = loaded.folder / "saved"
    folder.mkdir()
    result = run([KERNEL_DUMP, "folder", loaded.folder / "kcore_dir", MODULE, "vmlinux"],
                 cwd=folder)
    return folder, Table(result.stdout)


def test_a_saved_kcore_dir_is_private_small_and_the_same(loaded, saved):
    folder, table = saved
    kcore_dir = loaded.folder / "kcore_dir"
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in kcore_dir.iterdir()}
    assert modes == {"kallsyms": 0o600, "modules": 0o600, "kcore": 0o600}
    assert (kcore_dir / "kcore").stat().st_size < 32 << 20
    assert table.functions(MODULE) == Table(loaded.text("table")).functions(MODULE)
    text = f"{MODULE}.text"
    assert (folder / text).read_bytes() == (loaded.folder / text).read_bytes()
    assert run(["readelf", "-lW", kcore_dir / "kcore"]).stderr == ""


def test_the_table_is_in_order_and_has_only_addresses(saved):
    table = saved[1]
    assert len(table.functions("vmlinux")) > 30000
    assert table.symbols[0].address == table.starts["vmlinux"]
    for symbol, following in zip(table.symbols, table.symbols[1:]):
        assert symbol.address == following.address or \
            symbol.address + symbol.size <= following.address


def unpack_image(image, vmlinux):
    """Take the stripped vmlinux out of a vmlinuz, by the x86 boot protocol's header."""
    packed = Path(image).read_bytes()
    offset, size = struct.unpack_from("<II", packed, 0x248)
    start = (packed[0x1f1] + 1) * 512 + offset
    payload = packed[start:start + size - 4]
    if payload.startswith(b"\xfd7zXZ"):
        vmlinux.write_bytes(lzma.decompress(payload))
    else:
        vmlinux.write_bytes(run([need_tool("zstd"), "-d"], input=payload, text=False).stdout)


def test_the_kernels_image_gives_the_code_that_ran_and_its_build_id(loaded, saved, tmp_path):
    folder, table = saved
    unpack_image(loaded.text("image").strip(), tmp_path / "vmlinux")
    result = run([KERNEL_DUMP, "vmlinux", "vmlinux", f"{table.starts['vmlinux']:x}"], cwd=tmp_path)
    (tmp_path / "vmlinux").unlink()
    assert "vmlinux is stripped of its symbols" in result.stderr
    assert Table(loaded.text("ids")).build_ids == {
        "vmlinux": Table(result.stdout).build_ids["vmlinux"],
        MODULE: module_file(loaded).build_id(), "absent": "none"}
    built, ran = ((each / "vmlinux.text").read_bytes() for each in (tmp_path, folder))
    offsets = [at - table.starts["vmlinux"] for symbol in table.functions("vmlinux")
               if symbol.name.startswith("vfs_") and "_init" not in symbol.name
               for at in range(symbol.address, symbol.address + symbol.size)]
    assert len(offsets) > 10000
    # The rest was relocated or patched.
    assert sum(built[at] == ran[at] for at in offsets) > 0.9 * len(offsets)
    assert sum(built[at + 1] == ran[at] for at in offsets) < 0.3 * len(offsets)


# Each has its command, and what must be in its message and its remedy.
REFUSALS = {
    "paranoid": ("with 0 3 $nobody $dump folder /proc",
                 "kernel.perf_event_paranoid is 3", "run with sudo, or run `sudo sysctl"),
    "no_syslog": ("with 1 1 setpriv --bounding-set -syslog $dump folder /proc",
                  "without CAP_SYSLOG: kernel.kptr_restrict is 1", "run with CAP_SYSLOG"),
    "restricted": ("with 2 1 $dump folder /proc",
                   "from everyone: kernel.kptr_restrict is 2", "kernel.kptr_restrict=1"),
    "not_root": ("$nobody $dump save /proc /tmp/kcore_dir",
                 "/proc/kcore: Permission denied", "run with sudo"),
    "no_raw_io": ("setpriv --bounding-set -sys_rawio $dump save /proc kcore_dir",
                  "/proc/kcore: Operation not permitted", "run with CAP_SYS_RAWIO"),
    "namespace": ("unshare -r $dump save /proc kcore_dir",
                  "/proc/kcore: Operation not permitted", "outside any user namespace"),
    "masked": ('unshare -m sh -c "mount --bind /dev/null /proc/kcore; '
               '$dump save /proc kcore_dir"',
               "/proc/kcore: it is not a regular file", "outside the container"),
}


@guest_step()
def refused(weft, kernel):
    commands = "\n".join(f"{command} >/dev/null 2>{name}; echo $? >>{name}"
                         for name, (command, _, _) in REFUSALS.items())
    return f"""
        dump=/tmp/kernel_dump nobody='setpriv --reuid 65534 --regid 65534 --clear-groups'
        install {dump_tool()} $dump
        settings=(/proc/sys/kernel/{{kptr_restrict,perf_event_paranoid}})
        before=($(cat "${{settings[@]}}"))
        choose() {{ echo $1 >${{settings[0]}}; echo $2 >${{settings[1]}}; }}
        with() {{ choose $1 $2; "${{@:3}}"; }}
        {commands}
        with 0 1 $nobody $dump folder /proc none 2>allowed
        choose "${{before[@]}}"
    """


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_names_its_cause_and_remedy(refused, name):
    message, remedy, status = refused.text(name).splitlines()
    assert REFUSALS[name][1] in message and REFUSALS[name][2] in remedy and status == "1"
    assert not list(refused.folder.glob("kcore_dir*"))


def test_the_remedy_for_paranoia_shows_the_addresses(refused):
    assert refused.text("allowed").startswith("weft: cannot read /proc/kcore")


@guest_step(last=True)
def lockdown(weft, kernel):
    return f"""
        mountpoint -q /sys/kernel/security || mount -t securityfs none /sys/kernel/security
        echo confidentiality >/sys/kernel/security/lockdown
        {dump_tool()} save /proc kcore_dir 2>known
        umount /sys/kernel/security
        {dump_tool()} save /proc kcore_dir 2>inferred
    """


def test_lockdown_is_named_with_or_without_securityfs(lockdown):
    assert "the kernel is in lockdown" in lockdown.text("known")
    assert "refuses even root, as in lockdown" in lockdown.text("inferred")
    assert all("lockdown=integrity" in lockdown.text(name) for name in ("known", "inferred"))
    assert lockdown.status == 1 and not list(lockdown.folder.glob("kcore_dir*"))


def test_a_kernel_without_kcore_is_explained(tmp_path):
    need(not os.path.lexists("/proc/kcore"), "this kernel has a kcore", installable=False)
    result = run([dump_tool(), "save", "/proc", "kcore_dir"], cwd=tmp_path, status=1)
    assert "/proc/kcore: No such file" in result.stderr and "CONFIG_PROC_KCORE" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_kcore_dir_belongs_to_the_user_who_ran_sudo(loaded, tmp_path):
    need_root()
    run([KERNEL_DUMP, "save", loaded.folder / "kcore_dir", "copy"], cwd=tmp_path,
        env={"SUDO_UID": "1234", "SUDO_GID": "5678"})
    paths = [tmp_path / "copy", *(tmp_path / "copy").iterdir()]
    assert [(path.stat().st_uid, path.stat().st_gid) for path in paths] == [(1234, 5678)] * 4
