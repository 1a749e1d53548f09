# Tests and benchmarks both use it.
replay_play = files('play.c')
executable('replay', 'main.c', 'result.c', replay_play, link_protocol[1], dependencies: [cluster])
