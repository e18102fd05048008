test_programs += {
  'name': 'programs',
  'sources': files('idle_test.cpp', 'life_test.cpp', 'protocol_test.cpp', 'variables_test.cpp'),
  'posix_sources': {'Windows has no sandbox': files('confined_test.cpp')},
  'depends': [product, test_binaries],
  'timeout': 300,
}
