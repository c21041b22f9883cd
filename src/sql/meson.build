libraries += dependency('sqlite3', version: '>=3.31')

sources += files(
  'grouping.c',
  'percentile.c',
  'plan.c',
  'query.c',
  'row_store.c',
  'source.c',
  'trace_set.c',
  'virtual_table.c',
)
