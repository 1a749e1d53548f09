test('monitor', executable('test_monitor', 'test_monitor.c', dependencies: [monitor, cmocka]))
