project(
  'dwell',
  'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2', 'werror=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DDWELL_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wformat=2',
  '-Wno-missing-field-initializers',
  language: 'c',
)
# Some versions take a variable that is there only for its clean-up to be unused.
if cc.get_id() == 'clang'
  add_project_arguments('-Wno-unused-variable', language: 'c')
endif
# A later compiler's new warnings must not stop a user's build.
if cc.version().version_compare(cc.get_id() == 'clang' ? '>= 15' : '>= 13')
  add_project_arguments('-Wno-error', language: 'c')
endif
src = include_directories('src')
public_headers = include_directories('include')
glib = dependency('glib-2.0', version: '>= 2.72')
libm = cc.find_library('m')
zeromq = dependency('libzmq', required: get_option('mpi'))
otf2 = dependency('otf2', required: get_option('otf2'))

# To make one object of a static library, and then to hide some of its names.
join_objects = [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@']
objcopy = run_command(cc.cmd_array(), '-print-prog-name=objcopy', check: true).stdout().strip()

subdir('web')
subdir('src/arch')
subdir('src/wire')
subdir('src/timing')
subdir('src/unwind')
subdir('src/agent')
subdir('src/files')
subdir('src/symbols')
subdir('src/isa')
subdir('src/pmu')
subdir('src/store')
subdir('src/record')
subdir('src/cluster')
subdir('src/analysis')
subdir('src/import')
subdir('src/clocks')
subdir('src/output')
subdir('src/race')
subdir('src/ui/top')
subdir('src/ui/server')
subdir('src/ui/monitor')
subdir('src/debug')
subdir('src/cli')

dwell = executable(
  'dwell',
  cli_sources,
  dependencies: [clocks, debug, output, record, race, cluster, importer, top, server, monitor],
  install: true,
)

# Dwell writes its own man pages, from its tables of commands and options.
if meson.can_run_host_binaries()
  custom_target(
    'man-pages',
    output: 'man1',
    command: [dwell, 'man-pages', '@OUTPUT@'],
    install: true,
    install_dir: get_option('mandir'),
  )
else
  message('No man pages, since this build cannot run dwell. `dwell man-pages DIR` writes them.')
endif

executable(
  'dwell-starter',
  starter_sources,
  include_directories: src,
  # Its child would otherwise look symbols up while the clock runs.
  link_args: '-Wl,-z,now',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: 'lib/dwell',
)

# It stays loaded, since threads and `exit` may still call into it after a `dlclose`.
shared_library(
  'dwell',
  link_whole: libdwell_objects,
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions'],
  soversion: '1',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: 'lib',
)
static_library('dwell', libdwell_sealed, install: true, install_dir: 'lib')
install_headers('include/dwell.h', 'include/dwell.f90')
install_data('README.md', install_dir: 'share/doc/dwell')
install_subdir('docs', install_dir: 'share/doc/dwell')
install_subdir('examples', install_dir: 'share/doc/dwell')

# For use in place. The one that is installed comes from src/timing.
build_folder = meson.current_build_dir().replace(' ', '\\ ')
configure_file(
  input: pkg_config_template,
  output: 'dwell.pc',
  configuration: {
    'version': meson.project_version(),
    'prefix': meson.current_source_dir().replace(' ', '\\ '),
    'libdir': build_folder,
    'search': '-L${libdir} -Wl,-rpath,${libdir}',
  },
)

parts = {}
foreach name, sources : {
  'core': agent_sources,
  'base': arch_sources + unwind_sources + wire_sources,
  'hooks': hook_sources,
  'heap': heap_agent_sources,
}
  part = static_library(
    'agent-' + name,
    sources,
    include_directories: src,
    c_args: agent_c_args,
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none'],
  )
  parts += {name: part}
endforeach

# A hook costs even when it has nothing to do, so a recording gets only those that it uses.
hook_link_args = {'hooks': wait_hook_link_args, 'heap': heap_agent_link_args}
foreach name, families : {
  'agent': [],
  'hooks': ['hooks'],
  'heap': ['heap'],
  'hooks-heap': ['hooks', 'heap'],
}
  linked = [parts['core'], parts['base']]
  link_args = agent_link_args
  foreach family : families
    linked += parts[family]
    link_args += hook_link_args[family]
  endforeach
  shared_library(
    'dwell-' + name,
    link_whole: linked,
    link_args: link_args,
    override_options: ['b_sanitize=none'],
    install: true,
    install_dir: 'lib/dwell',
  )
endforeach

# The same for 32-bit programs, without the heap, calls and MPI.
if has_i386
  i386_settings = {
    'include_directories': src,
    'c_args': agent_c_args + i386_args,
    'gnu_symbol_visibility': 'hidden',
    'override_options': ['b_sanitize=none'],
  }
  core32 = static_library(
    'agent-core32',
    [agent32_sources, i386_sources, unwind_sources, wire_sources],
    kwargs: i386_settings,
  )
  hooks32 = static_library('agent-hooks32', hook_sources, kwargs: i386_settings)
  envoy32 = static_library(
    'envoy32',
    [envoy_alone_sources, envoy32_sources, i386_routines],
    kwargs: i386_settings,
  )
  foreach name, linked : {'agent': [core32], 'hooks': [core32, hooks32], 'envoy': [envoy32]}
    shared_library(
      'dwell-' + name + '32',
      link_whole: linked,
      link_args: ['-m32', agent_link_args, hook_link_args.get(name, [])],
      override_options: ['b_sanitize=none'],
      install: true,
      install_dir: 'lib/dwell',
    )
  endforeach
endif

shared_library(
  'dwell-envoy',
  envoy_sources + envoy_alone_sources,
  include_directories: src,
  c_args: agent_c_args,
  link_args: agent_link_args,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: 'lib/dwell',
)

shared_library(
  'dwell-itt',
  itt_collector_sources,
  include_directories: src,
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete'],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: 'lib/dwell',
)

subdir('src/agent/jvmti')
if jvmti.allowed()
  shared_library(
    'dwell-jvmti',
    jvmti_sources,
    include_directories: src,
    c_args: jvmti_c_args,
    link_args: ['-Wl,-z,now', '-Wl,-z,nodelete'],
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none'],
    install: true,
    install_dir: 'lib/dwell',
  )
endif

subdir('src/agent/mpi')
foreach name, arguments : mpi_libraries
  shared_library(name, kwargs: arguments)
endforeach

subdir('src/agent/usher')
shared_library(
  'dwell-usher',
  usher_sources,
  include_directories: src,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: 'lib/dwell',
)

subdir('tests/replay')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests/unit')
endif
if cmocka.found() and not meson.is_cross_build()
  subdir('tests/fuzz')
endif
