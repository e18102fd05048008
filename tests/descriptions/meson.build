test_programs += {
  'name': 'descriptions',
  'sources': files('bundled_test.cpp', 'describe_test.cpp', 'enforcement_test.cpp', 'settings_test.cpp'),
  'depends': [product, test_binaries],
  'suite': 'one-thread',
}
test_programs += {
  'name': 'schemas',
  'sources': files('conformance_test.cpp', 'pattern_test.cpp', 'schema_test.cpp'),
  'suite': 'one-thread',
}
