test(
  'link',
  executable(
    'test_link',
    'test_link.c',
    replay_play,
    link_protocol[1],
    include_directories: '../..',
    dependencies: [cluster, cmocka],
  ),
)
test('advice', executable('test_advice', 'test_advice.c', dependencies: [cluster, cmocka]))
if zeromq.found()
  test('sockets', executable('test_sockets', 'test_sockets.c', dependencies: [cluster, cmocka]))
endif
