runtime_sources += files(
  'client.cpp',
  'control.cpp',
  'endpoints.cpp',
  'exchange.cpp',
  'protocol.cpp',
  'runtime_service.cpp',
  'server.cpp',
  'stored_layers.cpp',
  'tracer.cpp',
)
