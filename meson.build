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
src = include_directories('src')
glib = dependency('glib-2.0', version: '>= 2.72')
libm = cc.find_library('m')

subdir('src/arch')
subdir('src/wire')
subdir('src/unwind')
subdir('src/agent')
subdir('src/symbols')
subdir('src/store')
subdir('src/record')
subdir('src/analysis')
subdir('src/output')
subdir('src/ui/top')
subdir('src/ui/server')
subdir('src/cli')

dwell = executable('dwell', cli_sources, dependencies: [output, record, top, server], install: true)

# A plain recording gets the smaller one, so that it pays nothing for hooks that it does not use.
foreach name, sources : {'dwell-agent': [], 'dwell-hooks': hook_sources}
  shared_library(
    name,
    agent_sources + sources + arch_sources + unwind_sources + wire_sources,
    include_directories: src,
    c_args: agent_c_args,
    link_args: agent_link_args + (name == 'dwell-hooks' ? wait_hook_link_args : []),
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none'],
    install: true,
    install_dir: 'lib/dwell',
  )
endforeach

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests/unit')
endif
