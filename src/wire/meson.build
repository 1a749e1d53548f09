wire_sources = files('channel.c', 'environment.c', 'go_note.c', 'launcher.c', 'layout.c', 'preload.c')
