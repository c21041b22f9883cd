project(
  'weft',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'werror=true'],
)

cc = meson.get_compiler('c')

cpu = host_machine.cpu_family()
if cpu not in ['x86_64', 'aarch64'] or host_machine.endian() != 'little'
  error('weft builds for x86-64 and little-endian aarch64, and not for', host_machine.cpu())
endif
# Whether the probe, the function source and libweft-xray exist.
patches_functions = cpu == 'x86_64'

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
  # So that one trace gives the same answers on every CPU.
  '-fsigned-char',
  '-ffp-contract=off',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wold-style-definition',
    '-Wpointer-arith',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    # Callbacks ignore some parameters, and tables leave trailing fields zero.
    '-Wno-missing-field-initializers',
    '-Wno-unused-parameter',
  ),
  language: 'c',
)

includes = include_directories('src')
public_includes = include_directories('include')
libraries = [
  dependency('libdw'),
  dependency('libelf'),
  dependency('libxxhash'),
  dependency('libzstd'),
  dependency('threads'),
  cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
  cc.find_library('iberty'),
  cc.find_library('m'),
]

# Each layer adds its files to `sources`, and anything more that it links to `libraries`.
sources = []
# The tables of base/embedded.h: for each symbol, a folder and its files' names, and in `made` the
# targets that make them.
embedded = {}
foreach layer : [
  'base', 'trace', 'syscalls', 'symbols', 'code', 'memory', 'pt', 'perf', 'import', 'probe',
  'patch', 'process', 'sources', 'record', 'live', 'analysis', 'tables', 'export', 'cut', 'sql',
  'spark', 'view', 'cli',
]
  subdir('src' / layer)
endforeach

foreach symbol, table : embedded
  inputs = []
  foreach name : table.has_key('made') ? [] : table['names']
    inputs += files(table['folder'] / name)
  endforeach
  sources += custom_target(
    input: ['src/base/embedded.S', table.get('made', inputs)],
    output: symbol + '.o',
    command: [
      cc.cmd_array(), '-DTABLE=' + symbol, '-DNAMES=' + ','.join(table['names']),
      '-I' + table['folder'], '-c', '@INPUT0@', '-o', '@OUTPUT@',
    ],
  )
endforeach

core = static_library('weft', sources, include_directories: includes, dependencies: libraries)
core_dep = declare_dependency(link_with: core, include_directories: includes, dependencies: libraries)

weft = executable('weft', main_source, dependencies: core_dep, install: true)

install_subdir('include/weft', install_dir: get_option('includedir'))

# What `make` builds. Meson's own default takes in the unit tests as well.
products = [weft]
if patches_functions
  subdir('src/xray')
endif
subdir('docs/man')
alias_target('products', products)

subdir('bench')
subdir('tests/unit')
