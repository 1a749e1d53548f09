wire_sources = files('channel.c', 'environment.c', 'layout.c', 'preload.c')
