test('jit', executable('test_jit', 'test_jit.c', dependencies: [symbols, cmocka]))
executable('symbolize', 'symbolize.c', dependencies: [symbols])
executable('list_code', 'list_code.c', dependencies: [isa])
test('csharp_names', executable('test_csharp_names', 'test_csharp_names.c', dependencies: [symbols, cmocka]))

# Decoding needs no such processor, so it is tested without the guest's slowness.
capstone = dependency('capstone', include_type: 'system', required: get_option('tests'))
if capstone.found()
  executable(
    'list_aarch64_code',
    'list_code.c',
    aarch64_listing_sources,
    dependencies: [symbols, capstone],
  )
endif
