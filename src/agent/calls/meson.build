calls_agent_sources = files()
