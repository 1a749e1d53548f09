# The last one's constructor starts the recording, and so must follow all of the agent's others.
heap_agent_sources = files(
  'blocks.c',
  'ledger.c',
  'malloc.c',
  'mappings.c',
  'mmap.c',
  'new.c',
  'proofs.c',
  'real.c',
  'room.c',
  'sampling.c',
  'shadow.c',
  'tracker.c',
  'family.c',
)

# real.c writes to the symbol table, which therefore must not share a page with code.
heap_agent_link_args = ['-Wl,-z,separate-code']
