test_programs += {
  'name': 'isolation',
  'sources': files('conformance_test.cpp', 'containment_test.cpp', 'fuzz_wire.cpp', 'garbage_test.cpp', 'grants_test.cpp', 'ring_test.cpp', 'service_conformance_test.cpp', 'wire_test.cpp') + (tests_rust ? files('rust_test.cpp') : []),
  'posix_sources': {
    'it reads /proc, forks and needs limits of the kernel; windows/isolation_test.cpp has its like': counted_allocations + files('doorbell_test.cpp', 'process_test.cpp'),
  },
  'depends': [product, test_binaries, rust_probe],
  'timeout': 300,
}

if '-fsanitize=fuzzer-no-link' in get_option('cpp_args')
  executable(
    'fuzz-wire',
    'fuzz_wire.cpp',
    dependencies: [runtime_headers_dep, bulkhead_static_dep],
    link_args: '-fsanitize=fuzzer',
  )
endif
