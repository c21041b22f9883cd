sources += files('allocators.c', 'choice.c', cpu / 'support.c')
if not patches_functions
  subdir_done()
endif

sources += files(
  'displacement.c',
  'image.c',
  'marks.c',
  'offer.c',
  'plan.c',
  'planner.c',
  'runtimes.c',
  'sites.c',
  'sled_map.c',
  'units.c',
  'x86_64/assembler.c',
  'x86_64/body.c',
  'x86_64/code.c',
  'x86_64/copies.c',
  'x86_64/detours.c',
  'x86_64/entry_hooks.c',
  'x86_64/instruction.c',
  'x86_64/note_hooks.c',
  'x86_64/operands.c',
  'x86_64/resolvers.c',
  'x86_64/sleds.c',
  'x86_64/survey.c',
  'x86_64/syscall_hooks.c',
  'x86_64/syscall_number.c',
  'x86_64/syscall_paths.c',
  'x86_64/tail_jumps.c',
)
