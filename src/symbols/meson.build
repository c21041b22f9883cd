libraries += [dependency('liblzma'), dependency('zlib')]

sources += files(
  'code_pointers.c',
  'debug_file.c',
  'debug_server.c',
  'demangle.c',
  'dynamic.c',
  'eh_frame.c',
  'elf_bytes.c',
  'elf_file.c',
  'encoded_pointer.c',
  'frame_rules.c',
  'functions.c',
  'landing_pads.c',
  'line_files.c',
  'mini_debug.c',
  'source_lines.c',
  'symbol_table.c',
)
