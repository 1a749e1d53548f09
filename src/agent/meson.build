agent_sources = files(
  'agent.c',
  'bytes.c',
  'exec.c',
  'family.c',
  'hooks.c',
  'linger.c',
  'lock.c',
  'memory.c',
  'modules.c',
  'next.c',
  'owed_signals.c',
  'no_waits.c',
  'pages.c',
  'sampler.c',
  'sanitizer.c',
  'shell.c',
  'signal_stack.c',
  'signals.c',
  'threads.c',
  'walker.c',
)

subdir('envoy')
subdir('heap')
subdir('io')
subdir('itt')
subdir('mpi/ledger')
subdir('waits')
agent32_sources = agent_sources + files('no_patches.c') + envoy32_sources
agent_sources += files('trail.c') + envoy_sources + itt_agent_sources + mpi_ledger_sources
hook_sources = files('flush.c', 'wait.c') + io_hook_sources + wait_hook_sources

# The hooks check for NULL where the C library's headers promise that there is none, and bytes.c
# must not be compiled into calls to itself.
agent_c_args = ['-O2', '-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE', '-fno-delete-null-pointer-checks']
agent_c_args += cc.get_supported_arguments('-fno-tree-loop-distribute-patterns')
# A wide load of what narrower stores have just written waits for every earlier store, and so for
# the cache misses of the function that was hooked.
agent_c_args += cc.get_supported_arguments('-fno-tree-slp-vectorize', '-fno-store-merging')

if patches_calls
  subdir('calls')
  subdir('timing')
  agent_sources += calls_agent_sources + timing_agent_sources

  # Stubs call C with only the lower halves of the vector registers saved.
  agent_c_args += '-mno-avx'
else
  agent_sources += files('no_patches.c')
endif

# Binding lazily would run the loader inside a signal handler.
agent_link_args = ['-Wl,-z,now', '-Wl,-z,initfirst', '-Wl,-z,nodelete']
