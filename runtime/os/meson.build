runtime_sources += files('loop_watcher.cpp', 'readiness.cpp', 'sandbox.cpp')

if on_windows
  subdir('windows')
  subdir_done()
endif

# They are compiled with abi/, which knows whether there is a libseccomp.
sandbox_sources = files('posix/enter_sandbox.cpp', 'posix/library_search.cpp', 'posix/system_call_filter.cpp')

runtime_sources += files(
  'posix/census.cpp',
  'posix/checked_path.cpp',
  'posix/child_process.cpp',
  'posix/code_copy.cpp',
  'posix/cpu_throttle.cpp',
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
  'posix/function_names.cpp',
  'posix/helper.cpp',
  'posix/kept_access.cpp',
  'posix/landlock.cpp',
  'posix/launch.cpp',
  'posix/library.cpp',
  'posix/lifeboat_threads.cpp',
  'posix/load_error.cpp',
  'posix/local_socket.cpp',
  'posix/location.cpp',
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
