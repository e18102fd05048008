test_programs += {
  'name': 'chaos',
  'sources': files('chaos_test.cpp'),
  'posix_only': 'it sends signals, and fills the table of descriptors',
  'depends': [product, test_binaries],
}
