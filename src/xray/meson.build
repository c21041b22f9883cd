# Static only: a sled reaches its trampoline with a 32-bit displacement, and the bounds of the sled
# map are known only inside the file that holds it.
xray = static_library(
  'weft-xray',
  files(
    'api.c', 'event_types.c', 'patching.c', 'sled_index.c', 'trampolines.S', 'vector_state.c',
  ),
  # As a flag, src stays out of the build tree's pkg-config file.
  c_args: '-I' + meson.project_source_root() / 'src',
  include_directories: public_includes,
  implicit_include_directories: false,
  gnu_symbol_visibility: 'hidden',
  pic: true,
  install: true,
)
products += xray

# No one spelling of this flag suits every clang.
no_llvm_runtime = '-fno-xray-link-deps'
trial = run_command('clang', no_llvm_runtime, '-E', '-xc', '/dev/null', check: false)
if trial.returncode() != 0
  no_llvm_runtime = '-fnoxray-link-deps'
endif

xray_variables = { 'no_llvm_runtime': no_llvm_runtime }
import('pkgconfig').generate(
  name: 'weft-xray',
  description: 'Stands in for the runtime of LLVM XRay',
  libraries: ['${no_llvm_runtime}', '-Wl,-u,weft_xray_linked', xray],
  variables: xray_variables,
  uninstalled_variables: xray_variables,
)
