weft-view(1)

# NAME

weft-view - explore a trace in a browser

# SYNOPSIS

*weft view* [_options_] [_TRACE_]

# DESCRIPTION

Serves a page with each thread's timeline, a flame graph, a table of functions,
a function's latency histogram, and the causes of a slow call. The figures are
those of *weft-report*(1) and *weft-why*(1). The page is built into weft, and
loads nothing from the internet. Press *?* in it for the keys.

The first line of the output is the page's address. weft opens it in a browser,
and serves it until SIGINT or SIGTERM.

The timeline is drawn from summaries in the trace. The table, the flame graph
and the histogram read every event in the chosen time, and an explanation reads
the trace twice. They show their progress, and never hold up the timeline.

A trace that is still being recorded is shown as it was when the command began.

The command needs libmicrohttpd, which no other command loads.

# OPTIONS

*--no-open*
	Print the address, and start no browser.

*--port* _PORT_
	Listen at this port of 127.0.0.1. By default any free one is taken.

*-i*, *--input* _FILE_
	The trace, which is otherwise the operand, or _trace.weft_.

*--from* _TIME_, *--to* _TIME_, *--tid* _TID_[,_TID_]
	The time and the threads that the page shows first. The rest of the trace
	stays within reach.

The other readers' filters on calls are not taken. Give them to *weft-cut*(1),
and view the trace that it writes.

# WHO CAN READ THE TRACE

weft listens only at 127.0.0.1, and answers only requests that have the
address's random token, or the cookie that the address sets. Whoever has the
address and can reach that port can read the whole trace. A request whose *Host*
is not _127.0.0.1_, _localhost_ or _[::1]_ is refused.

Other users can see a command line, so the browser is given another address,
which works once and only for your user. A browser sends its cookies to every
port of a host, so a page that another user serves at 127.0.0.1 can learn the
token if you open it while weft runs.

Under *sudo*(8), the browser runs as the caller.

# ENVIRONMENT

*BROWSER*
	Commands to try in turn, with colons between them. *%s* stands for the
	address, which otherwise comes last. The default is *xdg-open*(1).

*DISPLAY*, *WAYLAND_DISPLAY*
	Without any of these three, no browser is started, and weft says how to
	forward the port.

# EXIT STATUS

0 after SIGINT or SIGTERM, also if the trace is incomplete; 1 on bad input, a
port that is taken, or a missing library; 2 on bad usage.

# EXAMPLES

```
weft view
weft view --from 1.5s --to 1.6s --tid 4107 server.weft
```

To view a trace on another machine, run this on yours, and open the address that
it prints:

```
ssh -t -L 9000:127.0.0.1:9000 server weft view --no-open --port 9000
```

# SEE ALSO

*weft*(1), *weft-cut*(1), *weft-report*(1), *weft-why*(1), *weft-export*(1)
