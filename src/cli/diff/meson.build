sources += files('diff.c', 'output.c')
