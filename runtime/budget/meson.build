runtime_sources += files(
  'budget.cpp',
  'leak_evidence.cpp',
  'ledger.cpp',
  'other_threads.cpp',
  'terms.cpp',
)
