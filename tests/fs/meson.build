# The programs that take these can make file calls fail. The library has no hook.
file_fault_sources = files('file_faults.cpp', on_windows ? '../windows/file_calls.cpp' : 'file_calls.cpp')
file_fault_link_args = []
foreach call : on_windows ? [] : ['fsync', 'linkat', 'mkdirat', 'openat64', 'pwrite64', 'renameat', 'renameat2', 'unlinkat']
  file_fault_link_args += '-Wl,--wrap=' + call
endforeach

test_programs += {
  'name': 'fs',
  'sources': file_fault_sources + files(
    on_windows ? '../windows/open_count.cpp' : 'open_count.cpp',
    'job_test.cpp',
    'loop_test.cpp',
    'watch_test.cpp',
  ),
  'posix_sources': {
    'Windows has no root, no POSIX access lists, no limit on the size of files, and always a rename that cannot replace': files(
      'access_test.cpp',
      'ownership_test.cpp',
      'rename_test.cpp',
      'size_limit_test.cpp',
    ),
  },
  'depends': product,
  'link_args': file_fault_link_args,
}
