test('clocks', executable('test-clocks', 'test_clocks.c', dependencies: [clocks, cmocka]))
