sources += files('diff.c')
