project('simdjson', 'cpp', version: '3.0.1', default_options: ['warning_level=0', 'werror=false'])

# It changes the layout of the parser. Left to -pthread, it would differ between our targets.
threads_flag = '-DSIMDJSON_THREADS_ENABLED=1'

library = static_library(
  'simdjson',
  'src/simdjson.cpp',
  include_directories: ['include', 'src'],
  cpp_args: threads_flag,
  dependencies: dependency('threads'),
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['optimization=2'], # its intrinsics are of no use without inlining
  pic: true,
)
meson.override_dependency(
  'simdjson',
  declare_dependency(link_with: library, include_directories: 'include', compile_args: threads_flag),
)
