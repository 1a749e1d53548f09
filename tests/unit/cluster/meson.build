executable('replay', 'replay/main.c', 'replay/play.c', 'replay/result.c', dependencies: [cluster])
test(
  'link',
  executable('test_link', 'test_link.c', 'replay/play.c', link_protocol[1], dependencies: [cluster, cmocka]),
)
