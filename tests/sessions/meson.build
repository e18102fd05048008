test_programs += {
  'name': 'sessions',
  'sources': file_fault_sources + files(
    'inventory_test.cpp',
    'damaged_test.cpp',
    'flood_test.cpp',
    'home.cpp',
    'ids_test.cpp',
    on_windows ? '../windows/killed_after.cpp' : 'killed_after.cpp',
    'load_test.cpp',
    'prune_test.cpp',
    'random_test.cpp',
    'real_records_test.cpp',
    'service_test.cpp',
    'session_host.cpp',
    'stored_index_test.cpp',
    'unpack_note_test.cpp',
  ),
  'dependencies': declare_dependency(include_directories: include_directories('../../plugins')),
  'link_args': file_fault_link_args,
}

test_programs += {
  'name': 'session-commands',
  'suite': 'processes',
  'sources': files('command_test.cpp', 'home.cpp'),
  'depends': product,
}

test_programs += {
  'name': 'session-limits',
  'suite': 'slow',
  'posix_only': 'Windows has no ulimit; windows/full_table_test.cpp loads the same home',
  'sources': files('home.cpp', 'limits_test.cpp'),
  'depends': product,
  'timeout': 300,
}
