"""Traces with exact times, written from the scripts that these describe:
tests/unit/trace_builder.h and tests/unit/kernel_script.h.
"""
import os

from harness import WEFT, need, run

SCRIPT_TRACE = WEFT.parent / "tests/unit/script_trace"

# main 0-1000 holds parse 100-300 (with lex 150-200) and two steps; 101 is a second thread.
PROGRAM = """
    main( @100 parse( @150 lex( @200 ) @300 )
    @400 step( @410 puts@libc.so.6( @440 ) @500 ) @600 step( @900 ) @1000 )
    thread:101 @120 worker( @130 step( @170 ) @450 )
"""


def script(weft, text, *details):
    """Write the folder's trace. Each detail is a tuple of arguments for script_trace."""
    need(SCRIPT_TRACE.exists(), "script_trace is not built")
    words = [os.fsdecode(word) if isinstance(word, bytes) else word
             for detail in details for word in (*detail, *"---")[:5]]
    with weft.trace.open("wb") as trace:
        run([SCRIPT_TRACE, *words], input=os.fsencode(text), text=False, stdout=trace)
    return weft
