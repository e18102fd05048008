project(
  'bulkhead',
  'c',
  'cpp',
  version: '1.2.0',
  meson_version: '>= 1.0.0',
  default_options: [
    'c_std=c99',
    'cpp_std=c++20',
    'buildtype=release',
    'optimization=2',
    'warning_level=3',
    'pkgconfig.relocatable=true',
  ],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  cpp.get_supported_arguments('-Wshadow', '-Wconversion', '-Wno-sign-conversion'),
  language: ['c', 'cpp'],
)
if get_option('unity') != 'off'
  # GCC takes each source of a unity file for a header, where this would be a fault.
  add_project_arguments(cpp.get_supported_arguments('-Wno-subobject-linkage'), language: 'cpp')
  if cpp.get_id() == 'gcc'
    # A fifth of GCC's time goes to collecting its garbage, unless it may first grow to 1 GiB.
    add_project_arguments('--param=ggc-min-heapsize=1048576', language: 'cpp')
  endif
endif
# Meson 1.0 counts one object too many in a library that is linked whole if its sources fill the last
# unity file exactly. Such a library takes this option.
unity_size = get_option('unity_size')
other_unity_size = ['unity_size=@0@'.format(unity_size + 1)]
add_project_arguments('-DBULKHEAD_VERSION="@0@"'.format(meson.project_version()), language: 'cpp')

on_windows = host_machine.system() == 'windows'
if on_windows
  add_project_arguments('-D_WIN32_WINNT=0x0A00', '-DWIN32_LEAN_AND_MEAN', '-DNOMINMAX', language: 'cpp')
  # Meson defines it, and with it MinGW makes a macro of `stat`. No file of ours has an off_t.
  add_project_arguments('-U_FILE_OFFSET_BITS', language: 'cpp')
endif

# What the system lacks, or has too old, is built from its wrap in subprojects/.
threads = dependency('threads')
system_library = []
foreach name : on_windows ? ['bcrypt'] : ['dl', 'resolv', 'rt'] # all part of glibc from 2.34 on
  system_library += cpp.find_library(name, required: on_windows)
endforeach
libuv = dependency(on_windows ? 'libuv-static' : 'libuv', version: '>= 1.44', include_type: 'system')
yaml_cpp = dependency('yaml-cpp', version: '>= 0.7', include_type: 'system')
simdjson = dependency('simdjson', version: '>= 3.0', include_type: 'system')
fmt = dependency('fmt', version: '>= 9', include_type: 'system')
pcre2 = dependency('libpcre2-8', version: '>= 10.40', include_type: 'system')
# Headers alone, which Debian and conda-forge put on the compiler's path.
utfcpp = dependency('utf8cpp', required: not cpp.has_header('utf8.h'), include_type: 'system')

# Without it, a plugin that asks for a sandbox fails with that reason.
can_have_sandbox = host_machine.system() == 'linux' and host_machine.cpu_family() in ['x86_64', 'aarch64']
if not get_option('sandbox').require(can_have_sandbox, error_message: 'it needs Linux on x86-64 or 64-bit Arm').allowed()
  add_project_arguments('-DBULKHEAD_WITHOUT_SANDBOX', language: 'cpp')
endif

# Only Boost's headers are used, which are the same for every system. A cross build has them on its path.
boost_headers = dependency('boost', version: '>= 1.74', required: not cpp.has_header('boost/beast/http/parser.hpp'), include_type: 'system')

subdir('include')
subdir('runtime')
subdir('plugins')
subdir('bindings/python')
subdir('tools/mcp')
subdir('tools/helper')
subdir('abi')
subdir('bindings/rust')
subdir('tools/bulkhead')

# The way up from an installed folder, so that the installed tree can be moved.
prefix_from = {}
foreach folder : ['bindir', 'datadir', 'libdir']
  steps = []
  foreach step : get_option(folder).split('/')
    steps += '..'
  endforeach
  prefix_from += {folder: '/'.join(steps)}
endforeach

# Declared here, so that it is built at the top of the build directory.
bulkhead_command = executable(
  'bulkhead',
  cli_main,
  dependencies: cli_dep,
  build_rpath: '$ORIGIN', # the packages have it beside the library
  install: true,
  install_rpath: '$ORIGIN' / prefix_from['bindir'] / get_option('libdir'),
)
meson.override_find_program('bulkhead', bulkhead_command)
alias_target('package-files', bulkhead_shared, bulkhead_command, bulkhead_helper, python_helper)

product = [bulkhead_command, bulkhead_helper, python_helper, bundled_modules]
if on_windows
  # Windows has no run path: a program finds its DLLs beside itself.
  foreach name, binary : {'libbulkhead-1.dll': bulkhead_shared, 'bulkhead-helper.exe': bulkhead_helper}
    product += custom_target(
      'copy-of-' + name,
      input: binary,
      output: name,
      command: [find_program('python3'), '-c', 'import shutil, sys; shutil.copy(*sys.argv[1:])', '@INPUT@', '@OUTPUT@'],
      build_by_default: true,
    )
  endforeach
endif
if get_option('examples') and not meson.is_subproject()
  subdir('examples')
endif
if not meson.is_subproject() and not on_windows
  subdir('packaging')
endif
alias_target('product', product)

if get_option('tests') and not meson.is_subproject()
  assert(get_option('bundled_plugins'), 'The tests need the bundled plugins: add -Dtests=false')
  subdir('tests')
endif
