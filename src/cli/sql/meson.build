sources += files('printer.c', 'sql.c')
