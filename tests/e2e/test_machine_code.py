"""Made-up machine code gives the same results when traced, and exactly the calls that it makes."""
import pytest

from machine_code import Program

COUNT = 1200
VALUES = [0, 0x9abcdef7, 0x7fffffff, 0xdeadbeef]
DRIVER = f"""
#include <stdio.h>
unsigned run(long number, unsigned value);
int main(void)
{{
    for (long number = 0; number < {COUNT}; number++)
        for (int i = 0; i < {len(VALUES)}; i++)
            printf("%u\\n", run(number, (unsigned[]){{ {str(VALUES)[1:-1]} }}[i]));
}}
"""


def as_traced(events, tracing):
    for name, how in events:
        if tracing.get(name) == "full":
            yield name, how
        elif tracing.get(name) == "entry-only" and how == "enter":
            yield from [(name, "enter"), (name, "untimed")]


@pytest.mark.parametrize("pattern", ["f*", "f*[05]"])
@pytest.mark.parametrize("seed", range(6))
def test_results_and_calls_are_the_models(weft, seed, pattern):
    model = Program(seed, COUNT)
    (weft.folder / "made_up.s").write_text(model.assembly())
    program = weft.compile(DRIVER, "gcc", ["made_up.s", "-no-pie" if seed % 2 else "-pie"])
    runs = [model.run(name, value) for name in model.functions for value in VALUES]

    printed = weft.record(program, options=["-F", pattern]).stdout

    assert printed.split() == [str(result) for result, _ in runs]
    tracing = {row["name"]: row["tracing"] for row in weft.json("list", "-F", pattern, program)[
        "functions"] if row["name"] in model.functions}
    assert list(tracing.values()).count("full") > 0.7 * len(tracing) > 0
    recorded = [(event["name"], event.get("how", "enter")) for event in weft.events()
                if event["type"] in ("enter", "exit")]
    assert recorded == [event for _, events in runs for event in as_traced(events, tracing)]
