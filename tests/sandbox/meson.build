test_programs += {
  'name': 'sandbox',
  'sources': files('policy_test.cpp'),
  'posix_sources': {
    'Windows has no sandbox': files(
      'broker_test.cpp',
      'denials_test.cpp',
      'fuzz_parsers.cpp',
      'limits_test.cpp',
      'parsers_test.cpp',
      'routes_test.cpp',
      'systems_test.cpp',
    ),
  },
  'depends': [product, test_binaries],
  'timeout': 300,
}

if '-fsanitize=fuzzer-no-link' in get_option('cpp_args')
  executable(
    'fuzz-broker',
    'fuzz_parsers.cpp',
    cpp_args: '-DBULKHEAD_FUZZER',
    dependencies: [runtime_headers_dep, bulkhead_static_dep],
    link_args: '-fsanitize=fuzzer',
  )
endif
