libraries += dependency('zlib')

sources += files(
  'debug_file.c',
  'demangle.c',
  'dynamic.c',
  'eh_frame.c',
  'elf_bytes.c',
  'elf_file.c',
  'functions.c',
  'line_files.c',
  'source_lines.c',
  'symbol_table.c',
)
