wait_hook_sources = []
