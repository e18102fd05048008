credentials_dep = declare_dependency(include_directories: include_directories('../../plugins'))

test_programs += {
  'name': 'credentials-format',
  'suite': 'one-thread',
  'sources': files(
    'editor_test.cpp',
    'entries_test.cpp',
    'fuzz_editor.cpp',
    'property_test.cpp',
    'random_store.cpp',
  ),
  'dependencies': credentials_dep,
}

test_programs += {
  'name': 'credentials',
  'sources': files('command_test.cpp', 'service_test.cpp'),
  'posix_sources': {
    'it needs a POSIX terminal, setuid and system calls of Linux; windows/ has its like': kernel_hook_sources + files('mounts_test.cpp', 'posix_test.cpp'),
    'Debian has no Node for Windows': files('dsh_test.cpp', 'peer_test.cpp', 'random_store.cpp'),
  },
  'dependencies': credentials_dep,
  'depends': product,
  'link_args': kernel_hook_link_args,
}

test_programs += {
  'name': 'credentials-crashes',
  'suite': 'slow',
  'posix_only': 'it forks, and models system calls of Linux; windows/crash_test.cpp has the kills and the faults',
  'sources': kernel_hook_sources + files(
    'aftermath.cpp',
    'power_cut_test.cpp',
    'soak_test.cpp',
    'sweep_test.cpp',
  ),
  'dependencies': credentials_dep,
  'link_args': kernel_hook_link_args,
  'timeout': 600,
}

if '-fsanitize=fuzzer-no-link' in get_option('cpp_args')
  executable(
    'fuzz-editor',
    'fuzz_editor.cpp',
    include_directories: include_directories('..'),
    dependencies: [credentials_dep, runtime_headers_dep, bulkhead_static_dep],
    link_args: '-fsanitize=fuzzer',
  )
endif
