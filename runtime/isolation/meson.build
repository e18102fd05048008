runtime_sources += files(
  'call_relay.cpp',
  'grant_resolver.cpp',
  'handover_relay.cpp',
  'helper_launch.cpp',
  'helper_process.cpp',
  'isolated_module.cpp',
  'item_relay.cpp',
  'lock_relay.cpp',
  'ring_inbox.cpp',
  'sandbox_gate.cpp',
  'status_relay.cpp',
  'wire.cpp',
)
