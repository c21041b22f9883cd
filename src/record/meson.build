sources += files(
  'descriptors.c',
  'header.c',
  'job_control.c',
  'recording.c',
  'signals.c',
  'snapshots.c',
  'source_set.c',
  'steering.c',
)
