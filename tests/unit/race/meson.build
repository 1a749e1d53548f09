test('race', executable('test_race', 'test_race.c', dependencies: [race, cmocka]))
