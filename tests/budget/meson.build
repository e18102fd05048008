test_programs += {
  'name': 'budget',
  'sources': files('audit_test.cpp', 'datagram_test.cpp', 'leak_evidence_test.cpp', 'ledger_test.cpp', 'net_test.cpp', 'quota_test.cpp', 'stream_test.cpp'),
  'posix_sources': {
    'Bulkhead has no Unix sockets on Windows': files('unix_test.cpp'),
    'it fills and reads the table of a Linux process; windows/handles_test.cpp has its like': files('table_test.cpp'),
    'it steps into the C library to give a name several addresses; net_test.cpp tries localhost': files('addresses_test.cpp'),
    'Windows polls sockets alone, and no pipes': files('poll_test.cpp'),
  },
  'link_args': on_windows ? [] : ['-Wl,--wrap=bind', '-Wl,--wrap=getaddrinfo'],
  'depends': [product, test_binaries],
}
