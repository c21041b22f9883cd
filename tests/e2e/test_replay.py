import pytest
from scripted import PROGRAM, script


def tree(weft, *options):
    """The FUNCTION column."""
    heading, *lines = weft("replay", *options).stdout.splitlines()
    return [line[heading.index("FUNCTION"):] for line in lines]


def test_threads_interleave_and_leaves_fold(weft):
    assert script(weft, PROGRAM)("replay").stdout == """\
       TIME    DURATION  THREAD          FUNCTION
0.000000000              thread-100/100  main {
0.000000100              thread-100/100    parse {
0.000000120              thread-101/101  worker {
0.000000130       40 ns  thread-101/101    step
0.000000150       50 ns  thread-100/100      lex
0.000000300      200 ns  thread-100/100    } parse
0.000000400              thread-100/100    step {
0.000000410       30 ns  thread-100/100      puts
0.000000450      330 ns  thread-101/101  } worker
0.000000500      100 ns  thread-100/100    } step
0.000000600      300 ns  thread-100/100    step
0.000001000    1.000 us  thread-100/100  } main
"""


@pytest.mark.parametrize("options, lines", [
    (["-D", "1"], ["main", "worker"]),
    (["-t", "300ns"], ["main {", "worker", "  step", "} main"]),
    (["-t", "300ns", "--by-thread"], ["main {", "  step", "} main", "worker"]),
    (["-F", "parse"], ["parse {", "  lex", "} parse"]),
    (["--from", "550ns", "--to", "700ns"],
     ["main {  [already running]", "  step  [unfinished]",
      "} main  [unfinished]  [700 ns in all]"]),
])
def test_choices(weft, options, lines):
    assert tree(script(weft, PROGRAM), *options) == lines


def test_endings(weft):
    script(weft, "main( a( +1 )tail b( +1 )unwound c( )untimed co( +7 )switched +9 co~7( +5 )")
    assert tree(weft) == [
        "main {", "  a  [tail call]", "  b  [unwound]", "  c  [entry only]", "  co  [switched out]",
        "  co  [resumed]  [12 ns in all]", "} main  [unfinished]"]


NOTES = ["--- forked from 99 ---", "--- stall: waited for weft ---",
         "--- gap, 7 events lost: scripted ---", "--- gap of unknown size: scripted ---",
         "--- received SIGUSR1 ---", "--- exec /bin/true ---", "--- killed by SIGKILL ---",
         "--- exited with 3 ---"]


@pytest.mark.parametrize("options, shows_stall", [
    (["-N", "main"], True), (["-t", "50ns"], True), (["-t", "51ns"], False),
    (["-F", "absent"], False)])
def test_notes_outlast_filters(weft, options, shows_stall):
    script(weft, """fork:99 +1 main( +1 stall:50 +1 gap:7 +1 gap:? +1 signal:10 +1 )
                    +1 exec:/bin/true +1 killed:9 thread:200/200 @500 exit:3""")
    assert tree(weft, *options) == [note for note in NOTES if shows_stall or "stall" not in note]


def test_wall_clock(weft):
    script(weft, "@999999999 a( +1 ) +1 b( )")
    lines = weft("replay", "--wall-clock", env={"TZ": "UTC"}).stdout.splitlines()[1:]
    assert [line[:29] for line in lines] == [
        "2023-11-14 22:13:20.999999999", "2023-11-14 22:13:21.000000001"]


def test_indentation_is_bounded(weft):
    depth = 20_000
    lines = tree(script(weft, "f( +1 " * depth + ") " * depth))
    assert len(lines) == 2 * depth - 1
    assert lines[41] == "[+40]   f {"
    assert max(map(len, lines)) < 100


def test_a_call_is_judged_by_its_whole_length_and_not_by_the_window(weft):
    script(weft, "main( @10 long( @45 short( @70 ) @110 ) @120 )")
    lines = tree(weft, "-t", "80ns", "--from", "40ns", "--to", "50ns")
    assert any("long" in line for line in lines)
    assert not any("short" in line for line in lines)
