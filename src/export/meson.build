libraries += dependency('zlib')

sources += files(
  'call_tree.c',
  'chrome.c',
  'details.c',
  'export.c',
  'folded.c',
  'job.c',
  'json.c',
  'jsonl.c',
  'kernel_values.c',
  'labels.c',
  'perfetto.c',
  'perfetto_values.c',
  'pprof.c',
  'protobuf.c',
  'sink.c',
  'stacks.c',
  'state_track.c',
  'timeline.c',
)
