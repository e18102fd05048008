witness = on_windows ? [] : shared_module('witness', 'witness.c', name_prefix: '', dependencies: bulkhead_plugin_dep)

test_programs += {
  'name': 'restrictions',
  'suite': 'processes',
  'sources': files('fallback_test.cpp', 'owners_test.cpp', 'pin_test.cpp', 'safe_mode_test.cpp', 'slips_test.cpp'),
  'posix_sources': {
    'Windows has no sandbox, and no links for everyone': files('damage_property_test.cpp', 'places_test.cpp', 'requested_grants_test.cpp', 'strangers_test.cpp'),
  },
  'depends': [product, test_binaries, witness],
  'timeout': 300,
}
