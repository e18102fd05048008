runtime_sources += files('lending.cpp', 'loop_watcher.cpp', 'readiness.cpp', 'sandbox.cpp')

if on_windows
  subdir('windows')
  subdir_done()
endif

subdir('posix/broker')
subdir('posix/sandbox')
subdir('posix/warden')

runtime_sources += files(
  'posix/census.cpp',
  'posix/checked_path.cpp',
  'posix/child_process.cpp',
  'posix/code_copy.cpp',
  'posix/descriptor_channel.cpp',
  'posix/directory.cpp',
  'posix/doorbell.cpp',
  'posix/elf_file.cpp',
  'posix/error.cpp',
  'posix/event_loop.cpp',
  'posix/exec_child.cpp',
  'posix/fault.cpp',
  'posix/file.cpp',
  'posix/file_rights.cpp',
  'posix/frozen_file.cpp',
  'posix/function_names.cpp',
  'posix/helper.cpp',
  'posix/kept_access.cpp',
  'posix/launch.cpp',
  'posix/lending.cpp',
  'posix/library.cpp',
  'posix/lifeboat_threads.cpp',
  'posix/load_error.cpp',
  'posix/local_socket.cpp',
  'posix/location.cpp',
  'posix/open_how.cpp',
  'posix/ownership_transfer.cpp',
  'posix/poller.cpp',
  'posix/private_thread.cpp',
  'posix/raw_file.cpp',
  'posix/raw_mapping.cpp',
  'posix/raw_names.cpp',
  'posix/raw_process.cpp',
  'posix/socket.cpp',
  'posix/socket_route.cpp',
  'posix/spare_descriptors.cpp',
  'posix/spawner.cpp',
  'posix/tether.cpp',
  'posix/thread.cpp',
  'posix/thread_clocks.cpp',
  'posix/unix_socket.cpp',
  'posix/watch.cpp',
)
