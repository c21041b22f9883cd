# What the commands share.
sources += files(
  'command.c',
  'options.c',
  'reading.c',
  'screen.c',
  'suggest.c',
  'table.c',
  'time_text.c',
)

# The commands.
sources += files(
  'commands.c',
  'export.c',
  'help.c',
  'replay_tree.c',
)

main_source = files('main.c')
