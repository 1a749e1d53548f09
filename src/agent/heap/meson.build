heap_agent_sources = files('family.c')
heap_agent_link_args = []
