sources += files(
  'call_painter.c',
  'chunk_cache.c',
  'chunk_study.c',
  'digest.c',
  'painting.c',
  'picture_json.c',
  'timeline.c',
  'track_painter.c',
)
