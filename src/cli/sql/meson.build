sources += files('sql.c')
