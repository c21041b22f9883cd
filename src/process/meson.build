sources += files(
  'exec_target.c',
  'launch.c',
  'mappings.c',
  'proc.c',
  'process_memory.c',
  'program_files.c',
  'remote_calls.c',
  'tracee.c',
)
