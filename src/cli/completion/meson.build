sources += files('candidates.c', 'completion.c')

sources += custom_target(
  'completion_scripts.o',
  input: 'scripts.S',
  output: 'completion_scripts.o',
  depend_files: files('weft.bash', 'weft.fish', 'weft.zsh'),
  command: [cc.cmd_array(), '-Wa,-I' + meson.current_source_dir(), '-c', '@INPUT@', '-o', '@OUTPUT@'],
)

foreach script, place : {
  'weft.bash': 'bash-completion/completions/weft',
  'weft.fish': 'fish/vendor_completions.d/weft.fish',
  'weft.zsh': 'zsh/vendor-completions/_weft',
}
  install_data(script, install_dir: get_option('datadir'), rename: place)
endforeach
