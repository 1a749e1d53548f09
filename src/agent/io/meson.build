io_hook_sources = []
