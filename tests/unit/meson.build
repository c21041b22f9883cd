cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

# NAME stands for NAME_test.c. They are grouped by layer.
unit_tests = [
  # base
  'containers',
  'cursor',
  'error',
  'pattern',
  'private_file',
  'text',
  'units',

  # trace
  'trace_damage',
  'trace_format',
  'trace_fuzzer',
  'trace_model',
  'trace_stream',

  # symbols and patch

  # probe, process, sources and record

  # analysis
  'distribution',
  'filter',
  'profile',

  # export
  'call_tree',
  'protobuf',

  # cli
  'options',
]

# Code that several tests share.
unit_support = static_library(
  'unit_support',
  files('../fuzz/trace_fuzzer.c', 'call_model.c', 'trace_builder.c', 'trace_checks.c'),
  dependencies: [core_dep, cmocka],
  build_by_default: false,
)

# For the end-to-end tests, which run after `meson test` has built them.
trace_makers = [
  executable('named_trace', 'named_trace.c', 'trace_builder.c', dependencies: core_dep),
  executable('script_trace', 'script_trace.c', 'trace_builder.c', dependencies: core_dep),
]

foreach name : unit_tests
  program = executable(
    name + '_test',
    name + '_test.c',
    link_with: unit_support,
    c_args: '-DTESTS_FOLDER="@0@"'.format(meson.project_source_root() / 'tests'),
    dependencies: [core_dep, cmocka],
    build_by_default: false,
  )
  test(
    name,
    program,
    depends: trace_makers,
    protocol: 'tap',
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
    timeout: 120,
  )
endforeach
