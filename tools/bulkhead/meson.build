# A host like any other. Of runtime/ it uses only text/, and system/ uses a few helpers of os/.
cli_sources = files(
  'boot/boot.cpp',
  'boot/call.cpp',
  'boot/service_status.cpp',
  'check/calls.cpp',
  'check/check.cpp',
  'check/faults.cpp',
  'check/samples.cpp',
  'check/sandbox.cpp',
  'check/trial_host.cpp',
  'check/trials.cpp',
  'doctor/boots.cpp',
  'doctor/credentials.cpp',
  'doctor/doctor.cpp',
  'doctor/examination.cpp',
  'doctor/findings.cpp',
  'doctor/locks.cpp',
  'doctor/redaction.cpp',
  'doctor/sandbox.cpp',
  'doctor/sessions.cpp',
  'frame/background_writer.cpp',
  'frame/call_options.cpp',
  'frame/completion.cpp',
  'frame/config_options.cpp',
  'frame/daemon_log.cpp',
  'frame/manual.cpp',
  'frame/output.cpp',
  'frame/signals.cpp',
  'frame/suggestion.cpp',
  'home/credentials.cpp',
  'home/progress_line.cpp',
  'home/session_table.cpp',
  'home/sessions.cpp',
  'inspect/describe.cpp',
  'inspect/failure_impact.cpp',
  'inspect/grant_text.cpp',
  'inspect/schema_text.cpp',
  'inspect/validate.cpp',
  'live/calls_table.cpp',
  'live/ctl.cpp',
  'live/notes.cpp',
  'live/problems.cpp',
  'live/running_host.cpp',
  'live/status.cpp',
  'live/top.cpp',
  'live/top_cpu.cpp',
  'live/top_table.cpp',
  'mcp/base64_fields.cpp',
  'mcp/exposed_tools.cpp',
  'mcp/mcp.cpp',
  'mcp/server.cpp',
  'mcp/stdio_link.cpp',
  'new/new.cpp',
  'process/child.cpp',
  'process/lock.cpp',
  'process/run.cpp',
  'report/diff.cpp',
  'report/report.cpp',
)

foreach name : ['command_keeper', 'console', 'exit_guard', 'home_owner', 'init', 'inspection', 'permissions', 'secret_input', 'service_manager', 'terminal']
  cli_sources += files('system' / (on_windows ? 'windows' : 'posix') / name + '.cpp')
endforeach
if on_windows
  cli_sources += windows_base_sources
else
  cli_sources += files('system/posix/signal_listener.cpp')
endif

# What `new` writes: the files of the chosen language and those above them, minus any `.in`.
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
  scaffold_files += '{"@0@", R"file(@1@)file"},\n'.format(name, import('fs').read('new/scaffold' / name))
endforeach
foreach name : rust_crate_names
  scaffold_files += '{"rust/bulkhead/@0@", R"file(@1@)file"},\n'.format(name, import('fs').read('../../bindings/rust' / name))
endforeach
configure_file(input: 'new/scaffold.hpp.in', output: 'scaffold.hpp', configuration: {'FILES': scaffold_files})

cli_dependencies = [bulkhead_dep, threads, text_dep, system_library, boost_headers, mcp_dep]
cli_library = static_library(
  'cli',
  cli_sources,
  include_directories: include_directories('.', '../../runtime'),
  dependencies: cli_dependencies,
)
cli_main = files('frame/main.cpp')
cli_dep = declare_dependency(
  include_directories: include_directories('.', '../../runtime'),
  link_with: cli_library,
  dependencies: [cli_dependencies, dependency('CLI11', include_type: 'system')],
)
