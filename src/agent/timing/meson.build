timing_agent_sources = files('family.c', 'probe.c', 'starts.c', 'tally.c', 'trampolines.c', 'x86_64.S')
