# A host like any other. Of runtime/ it uses only text/, and system/ uses a few helpers of os/.
cli_sources = files(
  'background_writer.cpp',
  'boot.cpp',
  'check.cpp',
  'check_calls.cpp',
  'check_host.cpp',
  'check_samples.cpp',
  'check_sandbox.cpp',
  'check_trials.cpp',
  'child.cpp',
  'completion.cpp',
  'config_options.cpp',
  'credentials.cpp',
  'ctl.cpp',
  'daemon_log.cpp',
  'describe.cpp',
  'doctor.cpp',
  'doctor_boots.cpp',
  'doctor_credentials.cpp',
  'doctor_locks.cpp',
  'doctor_sessions.cpp',
  'examination.cpp',
  'failure_impact.cpp',
  'findings.cpp',
  'lock.cpp',
  'manual.cpp',
  'new.cpp',
  'output.cpp',
  'progress_line.cpp',
  'redaction.cpp',
  'report.cpp',
  'report_diff.cpp',
  'run.cpp',
  'running_host.cpp',
  'schema_text.cpp',
  'service_status.cpp',
  'session_table.cpp',
  'sessions.cpp',
  'signals.cpp',
  'status.cpp',
  'suggestion.cpp',
  'top.cpp',
  'top_table.cpp',
  'validate.cpp',
)

foreach name : ['command_keeper', 'console', 'exit_guard', 'home_owner', 'init', 'inspection', 'permissions', 'secret_input', 'service_manager', 'terminal']
  cli_sources += files('system' / (on_windows ? 'windows' : 'posix') / name + '.cpp')
endforeach
if on_windows
  cli_sources += windows_base_sources
else
  cli_sources += files('system/posix/signal_listener.cpp')
endif

# What `new` writes: the files of the chosen language and those above them, less any `.in`.
scaffold_files = ''
foreach name : [
  '.gitignore.in',
  'README.md',
  'bulkhead.yaml',
  'c/meson.build.in',
  'c/plugin.c',
  'c/test.c',
  'cpp/meson.build.in',
  'cpp/plugin.cpp',
  'cpp/test.cpp',
  'python/.gitignore.in',
  'python/README.md',
  'python/bulkhead.yaml',
  'python/plugin.py',
  'python/test_plugin.py',
  'rust/.gitignore.in',
  'rust/Cargo.toml.in',
  'rust/README.md',
  'rust/bulkhead.yaml',
  'rust/plugin.rs',
  'rust/test.rs',
]
  scaffold_files += '{"@0@", R"file(@1@)file"},\n'.format(name, import('fs').read('scaffold' / name))
endforeach
foreach name : rust_crate_names
  scaffold_files += '{"rust/bulkhead/@0@", R"file(@1@)file"},\n'.format(name, import('fs').read('../../bindings/rust' / name))
endforeach
configure_file(input: 'scaffold.hpp.in', output: 'scaffold.hpp', configuration: {'FILES': scaffold_files})

cli_dependencies = [bulkhead_dep, threads, text_dep, system_library]
cli_library = static_library(
  'cli',
  cli_sources,
  include_directories: include_directories('.', '../../runtime'),
  dependencies: cli_dependencies,
)
cli_main = files('main.cpp')
cli_dep = declare_dependency(
  include_directories: include_directories('.', '../../runtime'),
  link_with: cli_library,
  dependencies: [cli_dependencies, dependency('CLI11', include_type: 'system')],
)
