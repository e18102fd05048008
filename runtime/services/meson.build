runtime_sources += files(
  'backpressure.cpp',
  'call.cpp',
  'call_stream.cpp',
  'declared_schemas.cpp',
  'directory.cpp',
  'events.cpp',
  'held_calls.cpp',
  'services.cpp',
  'subscription.cpp',
  'topic_index.cpp',
)
