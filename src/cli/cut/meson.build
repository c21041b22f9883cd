sources += files('cut.c')
