test_programs += {
  'name': 'authors',
  'suite': 'processes',
  'sources': files(
    'check_test.cpp',
    'task_test.cpp',
    'test_host_test.cpp',
    'typed_extensions_test.cpp',
    'typed_interface_test.cpp',
    'wrapper_host_test.cpp',
  ),
  'posix_sources': {'Windows polls sockets only, and this polls a pipe': files('typed_poll_test.cpp')},
  'depends': [product, test_binaries],
}
