cluster_sources += files('board.c', 'check.c', 'follower.c', 'history.c')
cluster_sources += zeromq.found() ? files('addresses.c', 'hub.c', 'inbox.c') : files('no_hub.c')
