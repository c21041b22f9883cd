sources += files('answer.c', 'installation.c', 'job.c', 'keeper.c', 'master.c', 'spark.c')

embedded += {'spark_driver_files': {
  'folder': meson.current_source_dir() / 'driver',
  'names': ['weft_answer.py', 'weft_driver.py', 'weft_tasks.py'],
}}
