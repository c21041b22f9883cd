sources += files('view.c')
