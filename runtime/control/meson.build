runtime_sources += files(
  'client.cpp',
  'control.cpp',
  'endpoints.cpp',
  'exchange.cpp',
  'monitor.cpp',
  'protocol.cpp',
  'server.cpp',
  'stored_layers.cpp',
  'tracer.cpp',
)
