subdir('timeline')
subdir('page')

# `weft view` loads it when it runs; see http_library.h.
cc.has_header('microhttpd.h', required: true)

sources += files(
  'access.c',
  'http.c',
  'http_library.c',
  'jobs.c',
  'json.c',
  'page_files.c',
  'query.c',
  'viewer.c',
  'routes/chunk_calls.c',
  'routes/event.c',
  'routes/event_words.c',
  'routes/find.c',
  'routes/flame.c',
  'routes/functions.c',
  'routes/histogram.c',
  'routes/routes.c',
  'routes/search.c',
  'routes/trace.c',
  'routes/why.c',
)
