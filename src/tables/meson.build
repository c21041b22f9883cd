sources += files(
  'approach.c',
  'calls.c',
  'cursor.c',
  'inventory.c',
  'leap.c',
  'memory.c',
  'sched.c',
  'syscalls.c',
)
