sources += files(
  'exec_target.c',
  'exit_watch.c',
  'launch.c',
  'mappings.c',
  'pause.c',
  'proc.c',
  'process_memory.c',
  'program_files.c',
  'refusals.c',
  'remote_calls.c',
  'thread_stacks.c',
  'tracee.c',
)
