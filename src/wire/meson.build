wire_sources = files('channel.c', 'environment.c', 'launcher.c', 'layout.c', 'preload.c')
