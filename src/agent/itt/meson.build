# In every agent.
itt_agent_sources = files('invitation.c')

# A library of its own, which only an annotated program loads.
itt_collector_sources = files('collector.c', 'counters.c', 'names.c', 'spans.c', 'tasks.c')
itt_collector_sources += agent_region_sources
