foreach name : ['text', 'timeline', 'writer']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [output, cmocka]))
endforeach
executable('list-spans', 'list_spans.c', dependencies: [analysis])

test(
  'pipeline',
  executable(
    'test_pipeline',
    'test_pipeline.c',
    dependencies: [pmu, cmocka, has_libpfm ? cc.find_library('pfm') : []],
    c_args: has_libpfm ? ['-DHAVE_LIBPFM'] : [],
  ),
)
