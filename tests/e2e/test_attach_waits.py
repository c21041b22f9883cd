"""What a program was in the middle of: blocked system calls, and calls of its own functions."""
import contextlib
import errno
import signal

import pytest

from attaching import FUNCTIONS, attached, await_state, running, start_recorder, threads_of
from bench.running import Running
from harness import need_root
from programs import build, of_type, snippet

# Each of tests/programs/blocked.c's calls, as the kernel knows it, and its result if that is fixed.
CALLS = {
    "read": ("read", 1),
    "nanosleep": ("clock_nanosleep", None),
    "poll": ("poll", 1),
    "select": ("pselect6", 1),
    "ppoll": ("ppoll", None),
    "epoll_wait": ("epoll_wait", 1),
    "epoll_pwait": ("epoll_pwait", -errno.EINTR),
    "futex": ("futex", 0),
    "condition": ("futex", 0),
    "sigsuspend": ("rt_sigsuspend", None),
    "sigtimedwait": ("rt_sigtimedwait", signal.SIGUSR1),
    "accept": ("accept", None),
    "recv": ("recvfrom", 1),
    "wait4": ("wait4", None),
    "pause": ("pause", None),
}
TIMED = ["nanosleep", "poll", "select", "ppoll", "epoll_wait", "futex", "sigtimedwait", "recv"]


@pytest.fixture(scope="module")
def program(module_weft):
    return build(module_weft, "blocked", "gcc")


class Blocked(Running):
    def read_pairs(self, count):
        return dict(self.expect(r"(\w+) (.*)").groups() for _ in range(count))

    def release(self):
        # A futex whose word changes before its thread has restarted the call fails with EAGAIN.
        if self.mode == "wait":
            await_state("S", *self.tids.values())
        self.tell()
        assert self.read_pairs(len(self.tids)) == dict.fromkeys(self.tids, "ok")


@contextlib.contextmanager
def blocked_in(program, mode, *calls):
    with Blocked([program, mode, *calls]) as blocked:
        blocked.mode = mode
        blocked.tids = {call: int(tid) for call, tid in blocked.read_pairs(len(calls)).items()}
        await_state("S", *blocked.tids.values())
        yield blocked
        blocked.finish()


@pytest.mark.parametrize("calls", [*([call] for call in CALLS), list(CALLS)],
                         ids=[*CALLS, "all"])
def test_a_blocked_call_notices_nothing(weft, program, calls):
    """A lone thread is also the one that makes weft's system calls."""
    with blocked_in(program, "wait", *calls) as blocked:
        for _ in range(2):
            with attached(weft, blocked.pid, *FUNCTIONS):
                pass
        blocked.release()
    resumed = {event["name"] for event in of_type(weft.events(), "enter") if event.get("resumed")}
    assert {f"in_{call}" for call in calls} <= resumed


@pytest.mark.parametrize("first", ["nanosleep", "epoll_wait"])
def test_no_timeout_is_cut_short(weft, program, first):
    with blocked_in(program, "timed", first, *(call for call in TIMED if call != first)) as blocked:
        for _ in range(6):
            with attached(weft, blocked.pid, *FUNCTIONS):
                pass
        blocked.release()


def system_calls_by_thread(weft, tids):
    events = of_type(weft.events(), "syscall")
    return {call: [event for event in events if event["tid"] == tid] for call, tid in tids.items()}


def test_a_call_that_blocks_throughout_is_in_the_trace_once(weft, program):
    need_root()
    with blocked_in(program, "wait", *CALLS) as blocked:
        with attached(weft, blocked.pid):
            pass
        blocked.release()
    seen = {call: [(event["name"], event["result"]) for event in events]
            for call, events in system_calls_by_thread(weft, blocked.tids).items()}
    assert seen == {call: [(name, None)] for call, (name, _) in CALLS.items()}


def test_a_call_that_ends_meanwhile_is_in_the_trace_once_with_its_result(weft, program):
    need_root()
    with blocked_in(program, "wait", *CALLS) as blocked:
        with start_recorder(weft, blocked.pid) as recorder:
            recorder.await_attach()
            blocked.release()
            recorder.finish()
    seen, wanted = {}, {}
    for call, (first, second, *_) in system_calls_by_thread(weft, blocked.tids).items():
        name, result = wanted[call] = CALLS[call]
        seen[call] = (first["name"], None if result is None else first["result"])
        # Unlocking the condition's mutex is a futex call too.
        assert second["name"] not in (name, "restart_syscall") or call == "condition", call
    assert seen == wanted


NESTED = r"""
#include <semaphore.h>
static sem_t arrived, released;
TRACED void innermost(void) { sem_post(&arrived); while (sem_wait(&released)); work(); calls++; }
TRACED void recurse(int depth) { if (depth) recurse(depth - 1); else innermost(); calls++; }
TRACED void handler(int number) { recurse(0); calls++; }
TRACED void interrupted(int number) { raise(number); calls++; }
TRACED void *deep(void *depth) { recurse((long)depth); calls++; return NULL; }
TRACED void *signalled(void *number) {
    static char room[1 << 17];
    if ((long)number == SIGUSR2)
        sigaltstack(&(stack_t){ room, 0, sizeof(room) }, NULL);
    interrupted((long)number);
    calls++;
    return NULL;
}
TRACED void await_line(void) { puts("ready"); fflush(stdout); getchar(); calls++; }
int main(void) {
    pthread_t threads[4];
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
    sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, NULL);
    pthread_create(&threads[0], NULL, deep, (void *)2);
    pthread_create(&threads[1], NULL, deep, (void *)4999);
    pthread_create(&threads[2], NULL, signalled, (void *)SIGUSR1);
    pthread_create(&threads[3], NULL, signalled, (void *)SIGUSR2);
    for (int i = 0; i < 4; i++) sem_wait(&arrived);
    await_line();
    for (int i = 0; i < 4; i++) sem_post(&released);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    await_line();
    return 0;
}
"""


def story(event):
    if event["type"] == "exit":
        return f"{event['how']} {event['name']}"
    return f"{'resume' if event.get('resumed') else 'call'} {event['name']}"


def story_of_returning_from(*stack):
    return [*(f"resume {name}" for name in stack), "call work", "return work",
            *(f"return {name}" for name in reversed(stack))]


@pytest.mark.parametrize("kind, flags", [("gcc", "-O2"), ("gcc", "-O0"), ("xray", "-O2")])
def test_calls_in_progress_are_resumed_and_end_in_order(weft, kind, flags):
    with running(weft, snippet(weft, NESTED, kind, flags=[flags])) as program:
        tids = threads_of(program.pid)
        await_state("S", *tids)
        with attached(weft, program.pid, *FUNCTIONS):
            assert program.ask() == "ready"
    events = [event for event in weft.events() if event["type"] in ("enter", "exit")]
    main, shallow, deep, same_stack, own_stack = (
        [story(event) for event in events if event["tid"] == tid] for tid in tids)
    assert main == ["resume main", "resume await_line", "return await_line", "call await_line",
                    "unfinished await_line", "unfinished main"]
    assert shallow == story_of_returning_from("deep", *["recurse"] * 3, "innermost")
    assert deep == story_of_returning_from("deep", *["recurse"] * 5000, "innermost")
    in_handler = story_of_returning_from("signalled", "interrupted", "handler", "recurse",
                                         "innermost")
    assert same_stack == in_handler
    assert own_stack == in_handler
    assert {name: n for name, n in weft.calls().items() if n} == {"work": 4, "await_line": 1}
