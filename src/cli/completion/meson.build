sources += files('candidates.c', 'completion.c')

embedded += {'completion_scripts': {
  'folder': meson.current_source_dir(),
  'names': ['weft.bash', 'weft.fish', 'weft.zsh'],
}}

foreach script, place : {
  'weft.bash': 'bash-completion/completions/weft',
  'weft.fish': 'fish/vendor_completions.d/weft.fish',
  'weft.zsh': 'zsh/vendor-completions/_weft',
}
  install_data(script, install_dir: get_option('datadir'), rename: place)
endforeach
