sources += files(
  'approach.c',
  'calls.c',
  'cursor.c',
  'inventory.c',
  'memory.c',
  'sched.c',
  'syscalls.c',
)
