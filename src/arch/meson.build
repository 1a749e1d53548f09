cpu = host_machine.cpu_family()
if cpu == 'x86_64'
  x86_scan_sources = files('x86_64_decode.c', 'x86_64_scan.c')
  arch_sources = files('x86_64.c') + x86_scan_sources
  i386_routines = files('i386_routines.S')
  i386_sources = files('i386.c') + i386_routines + x86_scan_sources
elif cpu == 'aarch64' and host_machine.endian() == 'little'
  arch_sources = files('aarch64.c', 'aarch64_scan.c')
  # Clang's __builtin_dwarf_cfa gives the frame pointer there, which would spoil the heap's stacks.
  assert(cc.get_id() == 'gcc', 'On AArch64, Dwell must be built with GCC')
else
  error('Dwell supports only x86-64 and little-endian AArch64')
endif

# For -a calls and --trace.
patches_calls = cpu == 'x86_64'

# The kernel's headers serve both classes, but on Debian only gcc-multilib would link them in, and
# that conflicts with cross compilers. GCC's note is of a change that it made in version 11.
i386_args = ['-m32', '-idirafter', '/usr/include/x86_64-linux-gnu', '-Wno-psabi']
has_i386 = cpu == 'x86_64' and get_option('i386').require(
  cc.links('#include <errno.h>\nint main(void) { return errno; }', args: i386_args, name: '-m32'),
  error_message: 'the compiler cannot link with -m32; install gcc-multilib',
).allowed()
