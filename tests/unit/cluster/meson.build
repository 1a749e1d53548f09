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
