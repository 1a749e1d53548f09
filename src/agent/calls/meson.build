calls_agent_sources = files('entry.S', 'family.c', 'loaded.c', 'patcher.c', 'recorder.c', 'tallies.c')
