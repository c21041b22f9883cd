sources += files(
  'batch_filter.c',
  'distribution.c',
  'duration_filter.c',
  'function_set.c',
  'leaf_filter.c',
  'off_cpu_filter.c',
  'profile.c',
  'selection.c',
  'subtree_filter.c',
  'window_end.c',
)
