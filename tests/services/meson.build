test_programs += {
  'name': 'services',
  'sources': counted_allocations + files(
    'auto_isolation_test.cpp',
    'held_calls_test.cpp',
    'held_events_test.cpp',
    'items_test.cpp',
    'limits_test.cpp',
    'on_demand_test.cpp',
    'providers_test.cpp',
    'rollback_test.cpp',
    'service_model_test.cpp',
    'topic_index_test.cpp',
    'upgrade_test.cpp',
  ),
  'posix_sources': {'it lowers the limit on descriptors': files('upgrade_table_test.cpp')},
  'depends': [product, test_binaries],
  'timeout': 300,
}
