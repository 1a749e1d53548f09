# Only the header: the library is loaded when a download is due.
debuginfod = dependency('libdebuginfod', required: get_option('debuginfod'))

subdir('dotnet')
subdir('jit')

symbols_library = static_library(
  'symbols',
  files(
    'debug_search.c',
    'decompress.c',
    'download.c',
    'dwarf_file.c',
    'dwarf_function.c',
    'dwarf_unit.c',
    'go_file.c',
    'go_names.c',
    'got.c',
    'image.c',
    'line_table.c',
    'mapping.c',
    'names.c',
    'package.c',
    'plt.c',
    'range_index.c',
    'remedy.c',
    'source_path.c',
    'symbol_table.c',
    'symbols.c',
    'unwind_table.c',
    'variable_names.c',
    'variable_parts.c',
  ),
  dotnet_symbol_sources,
  jit_symbol_sources,
  c_args: debuginfod.found() ? ['-DHAVE_DEBUGINFOD'] : [],
  include_directories: src,
  link_with: [unwind_library, files_library],
  dependencies: [
    glib,
    dependency('libdw'),
    dependency('libelf'),
    dependency('libdeflate'),
    dependency('liblzma'),
    dependency('libzstd'),
    cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
    cc.find_library('dl'),
    debuginfod.partial_dependency(compile_args: true),
  ],
)
symbols = declare_dependency(
  link_with: symbols_library,
  include_directories: src,
  dependencies: [glib],
)
