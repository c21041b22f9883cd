sources += files(
  'header.c',
  'recording.c',
  'signals.c',
)
