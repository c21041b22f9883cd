sources += files(
  'descriptors.c',
  'header.c',
  'recording.c',
  'signals.c',
)
