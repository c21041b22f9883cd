# What the commands share.
sources += files(
  'bar.c',
  'command.c',
  'info_tallies.c',
  'mem.c',
  'mem_cells.c',
  'mem_json.c',
  'mem_notes.c',
  'mem_sharing.c',
  'mem_tables.c',
  'mem_text.c',
  'options.c',
  'reading.c',
  'recording_settings.c',
  'report_samples.c',
  'ring_settings.c',
  'screen.c',
  'table.c',
  'wording.c',
)

# The commands.
sources += files(
  'commands.c',
  'ctl.c',
  'doctor.c',
  'export.c',
  'help.c',
  'import.c',
  'info.c',
  'info_pt.c',
  'info_tables.c',
  'info_text.c',
  'list.c',
  'list_kernel.c',
  'record.c',
  'record_summary.c',
  'replay.c',
  'replay_line.c',
  'replay_off_cpu.c',
  'replay_tree.c',
  'report.c',
  'report_syscalls.c',
  'report_table.c',
  'trace.c',
  'unfinished.c',
  'why.c',
  'why_histogram.c',
  'why_text.c',
)

foreach command : ['completion', 'cut', 'diff', 'sql', 'view']
  subdir(command)
endforeach

main_source = files('main.c')
