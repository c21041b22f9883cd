"""Under an interactive shell, a traced program keeps its terminal and its job control."""
import os
import pty
import select
import signal

import pytest

from harness import TIMEOUT_S
from programs import snippet

PROMPT = "prompt>"


class Shell:
    def __init__(self, folder):
        self.pid, self.terminal = pty.fork()
        if not self.pid:
            os.chdir(folder)
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"],
                       {**os.environ, "PS1": PROMPT, "HISTFILE": ""})
        self.unread = ""
        self.expect(PROMPT)

    def type(self, text):
        os.write(self.terminal, text.encode())

    def expect(self, text):
        """Return what came before `text`."""
        while text not in self.unread:
            assert select.select([self.terminal], [], [], TIMEOUT_S)[0], self.unread
            self.unread += os.read(self.terminal, 4096).decode()
        before, self.unread = self.unread.split(text, 1)
        return before


@pytest.fixture
def shell(weft):
    shell = Shell(weft.folder)
    yield shell
    os.close(shell.terminal)
    os.waitpid(shell.pid, 0)


def test_a_program_that_survives_ctrl_c_keeps_the_terminal(weft, shell):
    program = snippet(weft, """
        int main(void) { signal(SIGINT, SIG_IGN); puts("ready"); work(); return getchar(); }""")
    shell.type(f"{weft.path} record {program}; echo status=$?.\n")
    shell.expect("ready")
    shell.type("\x03")
    shell.expect("runs on untraced")
    assert weft.info()["complete"] is True
    shell.type("A\n")
    shell.expect(f"status={ord('A')}.")


@pytest.mark.parametrize("continued", ["by fg", "alone"])
def test_a_program_that_stops_itself_gives_the_terminal_back(weft, shell, continued):
    program = snippet(weft, """
        int main(void) {
            printf("pid<%d>\\n", getpid());
            raise(SIGTSTP);
            for (int i = 0; i < 500000; i++) work();
        }""")
    shell.type(f"{weft.path} record {program}\n")
    shell.expect("pid<")
    pid = int(shell.expect(">"))
    shell.expect("Stopped")
    if continued == "alone":
        os.kill(pid, signal.SIGCONT)
    else:
        shell.type("fg\n")
    shell.expect("wrote")
    assert weft.calls()["work"] == 500000
