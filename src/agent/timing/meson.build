timing_agent_sources = files()
