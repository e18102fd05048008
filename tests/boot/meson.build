test_programs += {
  'name': 'boot',
  'sources': files(
    'any_thread_test.cpp',
    'command_test.cpp',
    'common_slips_test.cpp',
    'config_test.cpp',
    'control_test.cpp',
    'descriptor_test.cpp',
    'facilities_test.cpp',
    'keys_test.cpp',
    'layers_test.cpp',
    'library_test.cpp',
    'loop_test.cpp',
    'misuse_test.cpp',
    'outcome_test.cpp',
    'paths_test.cpp',
  ),
  'posix_sources': {
    'it needs symbolic links, and the loader of Linux; windows/library_test.cpp has its like': files('packaging_test.cpp'),
    'it reads /proc and sends POSIX signals; windows/ has the footprint and the console events': counted_allocations + files('footprint_test.cpp', 'signal_test.cpp'),
  },
  'depends': [product, test_binaries],
}
