calls_agent_sources = files('loaded.c')
