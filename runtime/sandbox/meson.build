runtime_sources += files(
  'dns_message.cpp',
  'file_policy.cpp',
  'ip_address.cpp',
  'network_grant.cpp',
  'network_policy.cpp',
  'warden_note.cpp',
)
