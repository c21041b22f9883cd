sources += files('spark.c')
