scdoc = find_program('scdoc', required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

foreach page : [
  'weft',
  'weft-completion',
  'weft-ctl',
  'weft-cut',
  'weft-diff',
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
  'weft-sql',
  'weft-trace',
  'weft-view',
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
