if not patches_functions
  subdir_done()
endif

# The probe runs inside other programs, so it is built apart from the project's flags: with no
# libc, sanitizer, stack protector or vector register.
probe_flags = [
  '-std=gnu11', '-O2', '-D_GNU_SOURCE', '-Wall', '-Wextra', '-Werror',
  '-Wno-missing-field-initializers', '-U_FORTIFY_SOURCE',
  '-ffreestanding', '-fPIE', '-fno-stack-protector', '-fno-jump-tables', '-fcf-protection=none',
  '-fno-asynchronous-unwind-tables', '-fno-strict-aliasing', '-mgeneral-regs-only',
  '-nostdlib', '-static', '-no-pie', '-Wl,--build-id=none,-e,0',
]

probe_elf = custom_target(
  'probe.elf',
  input: files('gate.S', 'capture.c', 'emit.c', 'hooks.c', 'identity.c', 'kernel.c', 'patience.c',
               'ring.c', 'sequence.c', 'syscall_hooks.c'),
  output: 'probe.elf',
  depend_files: files(
    'capture.h', 'own_calls.h', 'patience.h', 'recipe.h',
    'emit.h', 'home.h', 'identity.h', 'inside.h', 'kernel.h', 'offsets.h', 'pool.h', 'probe.ld',
    'records.h', 'ring.h', 'sequence.h', 'stub_abi.h', 'syscall_hooks.h',
  ),
  command: [
    cc.cmd_array(), probe_flags, '-I' + meson.project_source_root() / 'src',
    '-T', files('probe.ld'), '@INPUT@', '-o', '@OUTPUT@',
  ],
)

probe_bin = custom_target(
  'probe.bin',
  input: probe_elf,
  output: 'probe.bin',
  command: [find_program('objcopy'), '-O', 'binary', '-j', '.probe', '@INPUT@', '@OUTPUT@'],
)

embedded += {'probe_image': {
  'folder': meson.current_build_dir(),
  'names': ['probe.bin'],
  'made': probe_bin,
}}
