# Boost.Beast is headers alone, which are the same for every system. A cross build has them on its path.
boost_headers = dependency('boost', version: '>= 1.74', required: not cpp.has_header('boost/beast/http/parser.hpp'), include_type: 'system')

bundled_plugins += {
  'name': 'metrics',
  'entry': files('metrics.cpp'),
  'sources': files('request_reader.cpp'),
  'dependencies': [fmt, boost_headers],
}
