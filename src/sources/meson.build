sources += files(
  cpu / 'cpu.c',
  'clock.c',
  'doorbells.c',
  'kernel/capture_import.c',
  'kernel/event_fields.c',
  'kernel/programs.c',
  'kernel/source.c',
  'kernel/task_calls.c',
  'kernel/tasks.c',
  'kernel/tracefs.c',
  'kernel/user_programs.c',
  'ledger.c',
  'memory/choice.c',
  'memory/handover.c',
  'memory/ibs.c',
  'memory/naming.c',
  'memory/openeuler/programs.c',
  'memory/openeuler/route.c',
  'memory/pebs.c',
  'memory/settings.c',
  'memory/source.c',
  'memory/spe.c',
  'memory/timer.c',
  'pmu/aux_store.c',
  'pmu/capture.c',
  'pmu/events.c',
  'pmu/existing.c',
  'pmu/kernel_text.c',
  'pmu/mapped_files.c',
  'pmu/pmu.c',
  'pmu/processes.c',
  'pmu/reader.c',
  'pmu/refusals.c',
  'pmu/ring.c',
  'pmu/system.c',
  'pmu/tick_history.c',
  'probes/assessor.c',
  'probes/blacklist.c',
  'probes/btf_index.c',
  'probes/call_stack.c',
  'probes/catalog.c',
  'probes/choice.c',
  'probes/features.c',
  'probes/ftrace_list.c',
  'probes/hit_reader.c',
  'probes/links.c',
  'probes/names.c',
  'probes/places.c',
  'probes/programs.c',
  'probes/prototype.c',
  'probes/source.c',
  'probes/spec.c',
  'probes/unsafe.c',
  'pt/config.c',
  'pt/source.c',
  'quota.c',
  'switches/source.c',
)

function_source = files(
  'functions/advice.c',
  'functions/allocator_signatures.c',
  'functions/attach.c',
  'functions/budget.c',
  'functions/call_tally.c',
  'functions/call_tracker.c',
  'functions/catch_up.c',
  'functions/code_writer.c',
  'functions/fast_loop.c',
  'functions/follow.c',
  'functions/heap_watch.c',
  'functions/hold.c',
  'functions/in_progress.c',
  'functions/inject.c',
  'functions/injector.c',
  'functions/kin.c',
  'functions/module_values.c',
  'functions/modules.c',
  'functions/notes.c',
  'functions/on_and_off.c',
  'functions/patcher.c',
  'functions/removal.c',
  'functions/rewrite.c',
  'functions/ring_reader.c',
  'functions/rings.c',
  'functions/shared_pool.c',
  'functions/side_stacks.c',
  'functions/site_numbers.c',
  'functions/source.c',
  'functions/stack_layout.c',
  'functions/switching.c',
  'functions/threads.c',
  'functions/undo_log.c',
  'functions/unmatched.c',
)
sources += patches_functions ? function_source : files('functions/unsupported.c')

libraries += dependency('libbpf', version: '>=1.1')

# The kernel's headers for this CPU are in a folder that clang does not search for the BPF target.
sysroot = meson.get_external_property('sys_root', '')
bpf_command = [
  find_program('clang'), '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall', '-Werror',
  '--sysroot=' + sysroot, '-idirafter', sysroot + '/usr/include' / cpu + '-linux-gnu',
  '-I' + meson.project_source_root() / 'src', '-I' + meson.current_source_dir() / cpu,
  '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
]

# Descriptors' paths need many of the kernel's types, each of which takes a while to find at load
# time, so they are in an object of their own.
kernel_objects = []
foreach name, with_paths : {'kernel': '0', 'kernel_paths': '1'}
  kernel_objects += custom_target(
    name + '.bpf.o',
    input: 'kernel/bpf/main.bpf.c',
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: [bpf_command, '-DWITH_PATHS=' + with_paths],
  )
endforeach

kernel_objects += custom_target(
  'probes.bpf.o',
  input: 'probes/bpf/probes.bpf.c',
  output: 'probes.bpf.o',
  depfile: 'probes.bpf.d',
  command: bpf_command,
)

kernel_objects += custom_target(
  'openeuler.bpf.o',
  input: 'memory/openeuler/bpf/openeuler.bpf.c',
  output: 'openeuler.bpf.o',
  depfile: 'openeuler.bpf.d',
  command: bpf_command,
)

embedded += {'bpf_objects': {
  'folder': meson.current_build_dir(),
  'names': ['kernel.bpf.o', 'kernel_paths.bpf.o', 'probes.bpf.o', 'openeuler.bpf.o'],
  'made': kernel_objects,
}}
