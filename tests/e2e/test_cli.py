"""What all commands share: help, manual pages, usage errors and failed writes."""
import re

import pytest

from harness import ROOT, WEFT, run

COMMANDS = re.findall(r"^  (\w+)  +\w", run([WEFT, "--help"]).stdout, re.M)


def manual(page):
    """Return a page's text without scdoc's markup."""
    return re.sub(r"[*\\]", "", (ROOT / f"docs/man/{page}.1.scd").read_text())


def usage_status(command):
    return 125 if command in ("record", "trace") else 2


def test_commands_and_manual_pages_correspond():
    pages = {path.name for path in (ROOT / "docs/man").glob("weft-*.scd")}
    assert pages == {f"weft-{command}.1.scd" for command in COMMANDS}
    assert set(re.findall(r"^weft-(\w+)\(1\)$", manual("weft"), re.M)) == set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_the_same_every_way(weft, command):
    text = weft(command, "--help").stdout
    assert text.startswith(f"Usage: weft {command} ")
    assert weft(command, "-h").stdout == weft("help", command).stdout == text


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_mentions_every_option(weft, command):
    pairs = re.findall(r"^  (?:(-\w), |    )(--[\w-]+)", weft(command, "--help").stdout, re.M)
    options = [option for pair in pairs for option in pair if option]
    assert "--help" in options
    assert len(options) == len(set(options)), "two options have one name"
    mentioned = re.findall(r"(?<![\w-])--?\w[\w-]*", manual(f"weft-{command}"))
    assert set(options) - set(mentioned) - {"-h", "--help"} == set()


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unknown_option_is_bad_usage(weft, command):
    result = weft(command, "--no-such-option", status=usage_status(command))
    assert result.stdout == ""
    assert result.stderr.splitlines() == ["weft: unknown option --no-such-option",
                                          f"      see 'weft {command} --help'"]


def test_no_command_is_bad_usage(weft):
    assert weft(status=2).stderr == weft("help").stdout


def test_an_extra_argument_is_bad_usage(weft):
    assert "unexpected argument 'b'" in weft("help", "a", "b", status=2).stderr


@pytest.mark.parametrize("typed, meant", [("reprot", "report"), ("rec", "record"),
                                          ("exprt", "export"), ("hlep", "help")])
def test_a_near_name_is_suggested(weft, typed, meant):
    assert f"did you mean 'weft {meant}'?" in weft(typed, status=2).stderr


def test_a_far_name_gets_no_guess_and_stays_text(weft):
    assert weft("\033[2J" * 20, status=2).stderr.splitlines() == [
        "weft: unknown command '" + "\\x1b[2J" * 20 + "'",
        "      see 'weft --help' for the commands"]


def test_version(weft):
    version = re.search(r"^  version: '(.*)'", (ROOT / "meson.build").read_text(), re.M)[1]
    assert weft("--version").stdout == f"weft {version}\n"


@pytest.mark.parametrize("arguments", [["--version"], ["--help"], ["help", "help"]])
def test_a_failed_write_is_one_error(weft, arguments):
    with open("/dev/full", "w") as full:
        result = weft(*arguments, stdout=full, status=1)
    assert result.stderr == "weft: cannot write to standard output: No space left on device\n"
