sources += files('completion.c')
