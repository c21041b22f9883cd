sources += files(
  'candidates.c',
  'catalog.c',
  'cold_parts.c',
  'file_image.c',
  'file_symbols.c',
  'finder.c',
  'image.c',
  'jit_image.c',
  'kernel_image.c',
  'layouts.c',
  'map.c',
  'spans.c',
)
