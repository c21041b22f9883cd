sources += files(
  'buffer.c',
  'cursor.c',
  'error.c',
  'map.c',
  'memory.c',
  'pattern.c',
  'private_file.c',
  'progress.c',
  'text.c',
  'units.c',
  'value.c',
  'vector.c',
)
