test('harness', executable('test_harness', 'test_harness.c', dependencies: [timing, cmocka]))
