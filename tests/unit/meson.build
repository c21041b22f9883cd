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
  'feeder',
  'relay',
  'text',
  'units',

  # trace
  'cut_off',
  'event_ring',
  'kernel_calls',
  'kernel_model',
  'kernel_stream',
  'live_trace',
  'memory_stream',
  'samples',
  'summary',
  'trace_damage',
  'trace_format',
  'trace_fuzzer',
  'trace_model',
  'trace_stream',
  'values',

  # syscalls
  'syscall_choice',
  'syscall_damage',
  'syscall_table',
  'syscall_text',

  # symbols and patch
  'backtrace',
  'elf_damage',
  'hooks',
  'instruction',
  'kernel_code',
  'kernel_symbols',
  'stub',
  'symbols',

  # code
  'code_finder',
  'code_image',
  'code_kernel',
  'code_map',

  # pt
  'pt_cutter',
  'pt_fuzzer',
  'pt_gaps',
  'pt_model',
  'pt_packet',

  # memory and perf
  'memory_blocks',
  'memory_facts',
  'memory_namer',
  'memory_names',
  'perf_memory',
  'spe',
  'timer_inference',
  'timer_stepping',

  # perf and import
  'perf_record',
  'pt_pieces',

  # probe, process, sources and record
  'call_tracker',
  'control',
  'kernel_tasks',
  'ledger',
  'mappings',
  'pmu',
  'probe_choice',
  'probe_hits',
  'probe_prototype',
  'probe_spec',

  # live
  'live_text',

  # analysis
  'distribution',
  'filter',
  'profile',
  'sharing',
  'comparison',

  # tables and export
  'call_tree',
  'parquet',
  'protobuf',
  'tables',

  # cut and view
  'cut',
  'timeline',
  'view_request',

  # cli
  'options',
]

# These run x86-64 code, or test what only that build has.
x86_64_tests = [
  'backtrace', 'call_tracker', 'elf_damage', 'hooks', 'instruction', 'stub', 'symbols',
  'syscall_choice', 'timer_stepping',
]
# These read the samples below, which only an x86-64 machine makes.
tests_of_samples = ['code_finder', 'code_image', 'code_kernel', 'code_map', 'kernel_code', 'memory_names']
too_slow_to_emulate = ['event_ring', 'trace_fuzzer', 'trace_model']

has_samples = build_machine.cpu_family() == 'x86_64'
left_out = [
  cpu == 'x86_64' ? [] : x86_64_tests,
  has_samples ? [] : tests_of_samples,
  meson.is_cross_build() ? too_slow_to_emulate : [],
]

own_system_calls = custom_target(
  output: 'own_system_calls.h',
  command: [find_program('list-system-calls'), cc.cmd_array()],
  capture: true,
)

# Code that several tests share.
unit_support = static_library(
  'unit_support',
  files(
    '../fuzz/kernel_check.c',
    '../fuzz/spe_check.c',
    '../fuzz/trace_fuzzer.c',
    'call_model.c',
    'kernel_script.c',
    'memory_script.c',
    'sample_values.c',
    'trace_builder.c',
    'trace_checks.c',
  ),
  patches_functions ? files('../fuzz/plan_check.c') : [],
  dependencies: [core_dep, cmocka],
  build_by_default: false,
)

# For the end-to-end tests, which run after `meson test` has built them.
script_trace = executable(
  'script_trace',
  files('kernel_script.c', 'memory_script.c', 'sample_values.c', 'script_trace.c', 'trace_builder.c'),
  dependencies: core_dep,
)
allocation_dump = executable('allocation_dump', 'allocation_dump.c', dependencies: core_dep)
kernel_dump = executable('kernel_dump', 'kernel_dump.c', dependencies: core_dep)
weft_stand_in = executable('weft_stand_in', main_source, 'pmu_stand_in.c', dependencies: core_dep)

# Libraries that tests read, patch and load. They take none of the project's compiler options, and
# are x86-64's in a cross build too.
cc = meson.get_compiler('c', native: true)
unit_samples = []
foreach name, sample : {
  'patch_sample.so': ['patch_sample.S', ['-Wl,-z,notext', '-Wl,--eh-frame-hdr', '-Wl,--hash-style=gnu']],
  'lines_sample_4.so': ['lines_sample.c', ['-gdwarf-4']],
  'lines_sample_5.so': ['lines_sample.c', ['-gdwarf-5']],
  'lines_sample_compressed.so': ['lines_sample.c', ['-g', '-gz']],
  'lines_sample_stripped.so': ['lines_sample.c', ['-s', '-Wl,--build-id']],
}
  unit_samples += custom_target(
    input: sample[0],
    output: name,
    command: [cc.cmd_array(), '-shared', '-fPIC', '-nostdlib', sample[1], '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach

unit_samples += custom_target(
  input: 'vmlinux_sample.S',
  output: 'vmlinux_sample',
  command: [
    cc.cmd_array(), '-static', '-no-pie', '-nostdlib', '@INPUT@', '-o', '@OUTPUT@',
    '-Wl,-z,noseparate-code,-z,max-page-size=16,-Ttext=0xffffffff81000000',
    '-Wl,--build-id=0x00112233445566778899aabbccddeeff',
  ],
)

# The library's addresses differ from its offsets, so that a wrong load bias shows.
code_id = '-Wl,--build-id=0xaabbccddeeff00112233445566778899aabbccdd'
code_library = ['-shared', '-DWITH_CALLS', '-Wl,-Ttext-segment=0x30000']
code_samples = {}
foreach name, options : {
  'code_sample.so': [code_library, code_id],
  'code_sample_stripped.so': [code_library, code_id, '-s'],
  'code_sample_ibt.so': [code_library, code_id, '-Wl,-z,ibtplt'],
  'code_sample_no_id.so': [code_library, '-Wl,--build-id=none'],
  'code_sample_short_id.so': [code_library, '-Wl,--build-id=0x0123456789abcdef'],
  'code_sample_long_id.so': [code_library, code_id + '01234567'],
  'code_sample_i386.so': ['-shared', '-m32', code_id],
  'code_sample.ko': ['-r', code_id],
  'code_sample_kernel': [
    '-static', '-no-pie', code_id,
    '-Wl,-z,noseparate-code,-z,max-page-size=64,-Ttext=0xffffffff81000000',
  ],
}
  code_samples += {name: custom_target(
    input: ['code_sample.S', 'code_sample_twin.S'],
    output: name,
    command: [cc.cmd_array(), '-nostdlib', options, '@INPUT@', '-o', '@OUTPUT@'],
  )}
  unit_samples += code_samples[name]
endforeach
unit_samples += custom_target(
  input: code_samples['code_sample.so'],
  output: 'code_sample.debug',
  command: [find_program('objcopy'), '--only-keep-debug', '@INPUT@', '@OUTPUT@'],
)

gxx = find_program('g++', required: false)
if gxx.found()
  unit_samples += custom_target(
    input: 'lambda_sample.cpp',
    output: 'lambda_sample.so',
    command: [gxx, '-shared', '-fPIC', '-nostdlib', '-g', '@INPUT@', '-o', '@OUTPUT@'],
  )
endif

# Their expectations hold addresses, so the programs' are fixed.
data_program = ['-static', '-no-pie', '-fno-pie', '-Wl,--build-id=0x1122334455667788']
gcc = find_program('gcc', native: true)
clang = find_program('clang', required: false, native: true)
data_samples = {}
foreach name, sample : {
  'data_sample_gcc_2': [gcc, 'data_sample.c', [data_program, '-gdwarf-2']],
  'data_sample_gcc_4': [gcc, 'data_sample.c', [data_program, '-gdwarf-4', '-fdebug-types-section']],
  'data_sample_gcc_5': [gcc, 'data_sample.c', [data_program, '-gdwarf-5']],
  'data_sample_stripped': [gcc, 'data_sample.c', [data_program, '-s']],
  'data_sample_i386': [gcc, 'data_sample.c', [data_program, '-g', '-m32']],
  'data_sample.so': [gcc, 'data_sample.c', ['-shared', '-fPIC', '-s']],
  'data_sample_clang_4': [clang, 'data_sample.c', [data_program, '-gdwarf-4']],
  'data_sample_clang_5': [clang, 'data_sample.c', [data_program, '-gdwarf-5']],
  'data_sample_gxx': [gxx, 'data_sample.cpp', [data_program, '-g']],
  'data_sample_clangxx': [clang, 'data_sample.cpp', [data_program, '-g', '-std=c++17']],
  'data_sample_aarch64': [
    find_program('aarch64-linux-gnu-gcc', required: false, native: true),
    'data_sample.c',
    [data_program, '-g'],
  ],
}
  if not sample[0].found()
    continue
  endif
  data_samples += {name: custom_target(
    input: sample[1],
    output: name,
    command: [sample[0], '-nostdlib', '-O2', '-w', sample[2], '@INPUT@', '-o', '@OUTPUT@'],
    depend_files: 'data_sample.h',
  )}
  unit_samples += data_samples[name]
endforeach
unit_samples += custom_target(
  input: data_samples['data_sample_gcc_5'],
  output: 'data_sample.debug',
  command: [find_program('objcopy', native: true), '--only-keep-debug', '@INPUT@', '@OUTPUT@'],
)
unit_samples += custom_target(
  input: ['data_sample_user.c', data_samples['data_sample.so']],
  output: 'data_sample_user',
  command: [cc.cmd_array(), '-nostdlib', '-no-pie', '-fno-pie', '-g', '@INPUT@', '-o', '@OUTPUT@'],
)

musl_gcc = find_program('musl-gcc', required: false)
foreach name, command : {
  'glibc_static': [cc.cmd_array(), '-static'],
  'glibc_static_stripped': [cc.cmd_array(), '-static', '-s'],
} + (musl_gcc.found() ? {
  'musl_dynamic': [musl_gcc],
  'musl_static': [musl_gcc, '-static'],
  'musl_static_stripped': [musl_gcc, '-static', '-s'],
} : {})
  unit_samples += custom_target(
    input: 'hooks_sample.c',
    output: name,
    command: [command, '-D_GNU_SOURCE', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach

# It stands in for src/code, so no other test may link with it.
pt_simulator = static_library(
  'pt_simulator',
  files(
    'simulator/bench.c',
    'simulator/encoder.c',
    'simulator/fake_code.c',
    'simulator/machine.c',
    'simulator/program.c',
  ),
  dependencies: [core_dep, cmocka],
  build_by_default: false,
)
simulated = declare_dependency(link_whole: pt_simulator)
libipt = meson.get_compiler('c').find_library('ipt', has_headers: 'intel-pt.h', required: false)
more_dependencies = {
  'pt_fuzzer': declare_dependency(
    sources: files('../fuzz/pt_fuzzer.c', '../fuzz/pt_inputs.c'),
    dependencies: simulated,
  ),
  'pt_gaps': simulated,
  'pt_model': simulated,
  'pt_packet': not libipt.found() ? [] : declare_dependency(
    sources: files('libipt_packet.c'),
    compile_args: '-DHAS_LIBIPT',
    dependencies: libipt,
  ),
}

foreach name : unit_tests
  if left_out.contains(name)
    continue
  endif
  program = executable(
    name + '_test',
    [name + '_test.c', own_system_calls],
    link_with: unit_support,
    c_args: '-DTESTS_FOLDER="@0@"'.format(meson.project_source_root() / 'tests'),
    dependencies: [core_dep, cmocka, more_dependencies.get(name, [])],
    build_by_default: false,
  )
  test(
    name,
    program,
    depends: [allocation_dump, kernel_dump, script_trace, weft_stand_in, has_samples ? unit_samples : []],
    protocol: 'tap',
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP', 'DEBUGINFOD_URLS': ''},
    timeout: 120,
  )
endforeach
