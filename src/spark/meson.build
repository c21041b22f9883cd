sources += files('answer.c', 'installation.c', 'job.c', 'keeper.c', 'master.c', 'spark.c')

driver_names = ['weft_answer.py', 'weft_driver.py', 'weft_tasks.py']
driver_files = []
foreach name : driver_names
  driver_files += files('driver' / name)
endforeach

sources += custom_target(
  'driver_files.o',
  input: 'driver_files.S',
  output: 'driver_files.o',
  depend_files: driver_files,
  command: [
    cc.cmd_array(), '-DDRIVER_NAMES=' + ','.join(driver_names),
    '-Wa,-I' + meson.current_source_dir() / 'driver', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)
