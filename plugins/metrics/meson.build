bundled_plugins += {
  'name': 'metrics',
  'entry': files('metrics.cpp'),
  'sources': files('request_reader.cpp'),
  'dependencies': [fmt, boost_headers],
}
