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

page_files = get_variable('page_files', [])
page_names = []
foreach file : page_files
  page_names += import('fs').name(file)
endforeach

sources += custom_target(
  'page_table.o',
  input: 'page_table.S',
  output: 'page_table.o',
  depend_files: page_files,
  command: [
    cc.cmd_array(), '-DPAGE_NAMES=' + ','.join(page_names),
    '-Wa,-I' + meson.current_source_dir() / 'page', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)
