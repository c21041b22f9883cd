sources += files(
  'exec_target.c',
  'exit_watch.c',
  'launch.c',
  'mappings.c',
  'proc.c',
  'process_memory.c',
  'program_files.c',
  'refusals.c',
)

# These know x86-64's registers.
if patches_functions
  sources += files('pause.c', 'remote_calls.c', 'thread_stacks.c', 'tracee.c')
endif
