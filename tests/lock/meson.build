# Every system call of the lifeboat goes through syscall(2). These programs alone are linked so that
# a test can step in there: the library has no hook.
kernel_hook_sources = files('kernel_hook.cpp')
kernel_hook_link_args = on_windows ? [] : ['-Wl,--wrap=syscall']

test_programs += {
  'name': 'lock',
  'sources': files(
    'command_test.cpp',
    'extension_test.cpp',
    'judgement_test.cpp',
    'protocol_test.cpp',
    'stored_report_test.cpp',
    'whole_file_test.cpp',
  ),
  'posix_sources': {
    'it steps into system calls of Linux; windows/lock_test.cpp does so for Windows': kernel_hook_sources + files(
      'file_system_test.cpp',
      'hung_path_test.cpp',
      'kernel_test.cpp',
    ),
    'it needs a shell, and the keeper is a process only on Linux': files('keeper_test.cpp'),
    'it fills the table of a Linux process; windows/full_table_test.cpp fills that of the C runtime': files(
      'full_table_test.cpp',
      'lifeboat_test.cpp',
    ),
  },
  'depends': [product, test_binaries],
  'link_args': kernel_hook_link_args,
}
