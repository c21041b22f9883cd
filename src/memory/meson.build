sources += files(
  'address_table.c',
  'allocation_queue.c',
  'blocks.c',
  'call_sites.c',
  'globals.c',
  'namer.c',
  'objects.c',
  'regions.c',
  'sites.c',
  'stacks.c',
)
