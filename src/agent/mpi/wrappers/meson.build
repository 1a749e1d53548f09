# The top folder builds these, so that they land beside the agent.
mpi_libraries = {}

found_mpis = {}
foreach name, package : {'openmpi': 'ompi-c', 'mpich': 'mpich'}
  mpi = dependency(package, method: 'pkg-config', required: false)
  if mpi.found() and get_option('mpi').allowed()
    found_mpis += {name: mpi.get_variable('includedir')}
  endif
endforeach
if found_mpis.keys().length() == 0
  assert(not get_option('mpi').enabled(), 'pkg-config finds neither ompi-c nor mpich')
  subdir_done()
endif

generate = [find_program('python3'), '-B', files('generate.py')]
# The dwell_mpi_* functions are the agent's.
in_common = {
  'gnu_symbol_visibility': 'hidden',
  'include_directories': [src, include_directories('.')],
  'install': true,
  'install_dir': 'lib/dwell',
  'link_args': ['-Wl,-z,now', '-Wl,-Bsymbolic'],
  'override_options': ['b_sanitize=none', 'b_lundef=false'],
}

# A wide load of narrow stores waits for all earlier stores, such as MPI's to a peer's memory.
no_wide_moves = cc.get_supported_arguments('-fno-tree-slp-vectorize', '-fno-store-merging')

mpi_headers = []
foreach name, folder : found_mpis
  header = custom_target(
    output: name + '.i',
    command: cc.cmd_array() + ['-E', '-P', '-I' + folder, '@INPUT@', '-o', '@OUTPUT@'],
    input: folder / 'mpi.h',
  )
  mpi_headers += header
  generated = custom_target(
    output: name + '-wrappers.c',
    command: generate + ['wrappers', '@OUTPUT@', '@INPUT@'],
    input: header,
    depend_files: 'table.py',
  )
  sources = files(
    'collectives.c',
    'communicators.c',
    'completion.c',
    'messages.c',
    'real.c',
    'requests.c',
    'tables.c',
    'types.c',
    'world.c',
  )
  mpi_libraries += {
    'dwell-mpi-' + name: in_common + {
      'sources': [generated, sources],
      'c_args': ['-O2', '-fno-plt', '-isystem' + folder] + no_wide_moves,
    },
  }
endforeach

lines = custom_target(
  output: 'lines.h',
  command: generate + ['lines', '@OUTPUT@', '@INPUT@'],
  input: mpi_headers,
  depend_files: 'table.py',
)
switchboard = files(
  '../unloading.c',
  'switchboard/library.c',
  'switchboard/lines.S',
  'switchboard/switchboard.c',
  'switchboard/withdrawal.c',
)
mpi_libraries += {
  'dwell-mpi': in_common + {
    'sources': [lines, switchboard],
    # The older hash table says how many symbols there are.
    'link_args': in_common['link_args'] + ['-Wl,--hash-style=both'],
    # dlsym takes RTLD_NEXT from where it will return to.
    'c_args': ['-fno-optimize-sibling-calls'],
  },
}
