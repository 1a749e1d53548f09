cpu = host_machine.cpu_family()
if cpu == 'x86_64'
  x86_scan_sources = files('x86_64_decode.c', 'x86_64_scan.c')
  arch_sources = files('x86_64.c') + x86_scan_sources
  i386_sources = files('i386.c', 'i386_routines.S') + x86_scan_sources
elif cpu == 'aarch64' and host_machine.endian() == 'little'
  arch_sources = files('aarch64.c', 'aarch64_scan.c')
  # Clang's __builtin_dwarf_cfa gives the frame pointer there, which would spoil the heap's stacks.
  assert(cc.get_id() == 'gcc', 'On AArch64, Dwell must be built with GCC')
else
  error('Dwell supports only x86-64 and little-endian AArch64')
endif

# For -a calls and --trace.
patches_calls = cpu == 'x86_64'
