# What the benchmarks run or load.
bench_depends = [
  bulkhead_command,
  bulkhead_helper,
  test_binaries,
  executable('bare-fork', 'bare_fork.c', override_options: ['b_sanitize=none'], build_by_default: false),
  executable('child', 'child.c', link_args: '-static', override_options: ['b_sanitize=none'], build_by_default: false),
  shared_module(
    'echo',
    'echo_library.cpp',
    name_prefix: '',
    include_directories: include_directories('..'),
    dependencies: bulkhead_plugin_dep,
    build_by_default: false,
  ),
  shared_module(
    'echo-driver',
    'echo_driver.cpp',
    name_prefix: '',
    dependencies: bulkhead_plugin_dep,
    build_by_default: false,
  ),
  shared_module(
    'system-caller',
    'system_caller.cpp',
    name_prefix: '',
    dependencies: bulkhead_plugin_dep,
    build_by_default: false,
  ),
]

bench_program = executable(
  'bulkhead-bench',
  files(
    'bench.cpp',
    'boot_bench.cpp',
    'call_bench.cpp',
    'file_bench.cpp',
    'growth_bench.cpp',
    'isolation_bench.cpp',
    'lock_bench.cpp',
    'main.cpp',
    'neighbour_bench.cpp',
    'node_bench.cpp',
    'pool_bench.cpp',
    'sandbox_bench.cpp',
    'services_bench.cpp',
    'session_bench.cpp',
    'session_homes.cpp',
    'spawn_bench.cpp',
    'spawn_methods.cpp',
  ),
  counted_allocations,
  test_helper_sources,
  dependencies: test_helpers_need,
  build_by_default: false,
)
alias_target('bench', bench_program, bench_depends)
