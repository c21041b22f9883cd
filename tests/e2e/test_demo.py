"""`make demo`, in a folder of its own and with the weft under test."""
from harness import ROOT, WEFT, need_tool, run


def test_the_demo_shows_a_table_scan_in_the_distributions_sqlite(weft):
    need_tool("/usr/bin/sqlite3")
    for name in ("Makefile", "meson.build", "examples"):
        (weft.folder / name).symlink_to(ROOT / name)
    (weft.folder / "build").mkdir()
    (weft.folder / "build/weft").symlink_to(WEFT)

    output = run(["make", "--old-file=all", "--old-file=packages-demo", "demo"], cwd=weft.folder,
                 env={"MAKEFLAGS": ""}).stdout

    assert "The best customer spent" in output
    assert "  sqlite3_step\n" in output and "+0x" not in output
    assert len(output.splitlines()) <= 24
    # SQLite takes some steps of its own.
    assert 50 * 4000 <= weft.calls()["sqlite3BtreeNext"] < 51 * 4000
