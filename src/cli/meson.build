# What the commands share.
sources += files(
  'command.c',
  'options.c',
  'suggest.c',
)

# The commands.
sources += files(
  'commands.c',
  'help.c',
)

main_source = files('main.c')
