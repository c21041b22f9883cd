scdoc = find_program('scdoc', required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

foreach page : [
  'weft',
  'weft-ctl',
  'weft-doctor',
  'weft-export',
  'weft-help',
  'weft-import',
  'weft-info',
  'weft-list',
  'weft-mem',
  'weft-record',
  'weft-replay',
  'weft-report',
  'weft-trace',
  'weft-why',
]
  products += custom_target(
    input: page + '.1.scd',
    output: page + '.1',
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endforeach
