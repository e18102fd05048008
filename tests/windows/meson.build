# What is particular to Windows, and what takes the place of tests that need Linux.
large_home = custom_target(
  'large-home',
  output: 'large-home',
  command: [
    'sh', '-c', 'rm -rf "$1" && python3 "$0" --small "$1"',
    files('../../examples/session-server/make_home.py'), '@OUTPUT@',
  ],
)

test_programs += {
  'name': 'windows-files',
  'sources': file_fault_sources + files(
    '../sessions/home.cpp',
    '../sessions/session_host.cpp',
    'files_test.cpp',
    'full_table_test.cpp',
    'library_test.cpp',
    'names_test.cpp',
  ),
  'depends': [product, test_binaries, large_home],
}

test_programs += {
  'name': 'windows-locks',
  'sources': file_fault_sources + files('crash_test.cpp', 'lock_test.cpp', 'role.cpp'),
  'dependencies': credentials_dep,
  'depends': [product, test_binaries],
}

test_programs += {
  'name': 'windows-processes',
  'sources': files(
    'console_test.cpp',
    'handles_test.cpp',
    'isolation_test.cpp',
    'role.cpp',
    'spawn_test.cpp',
  ),
  'depends': [product, test_binaries],
}

alias_target(
  'bench',
  executable(
    'bulkhead-bench',
    files('../bench/bench.cpp', 'spawn_bench.cpp'),
    test_helper_sources,
    dependencies: test_helpers_need,
    build_by_default: false,
  ),
  test_binaries,
)
