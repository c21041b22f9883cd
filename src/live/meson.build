sources += files(
  'blocked_calls.c',
  'event_text.c',
  'interleaver.c',
  'line_output.c',
  'live_text.c',
  'margin.c',
  'memory_columns.c',
  'names.c',
  'syscall_totals.c',
)
