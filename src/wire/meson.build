wire_sources = files('channel.c', 'environment.c', 'preload.c')
