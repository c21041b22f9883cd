sources += files(
  'call_painter.c',
  'chunk_cache.c',
  'digest.c',
  'painting.c',
  'picture_json.c',
  'timeline.c',
  'track_painter.c',
)
