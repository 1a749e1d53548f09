foreach name : ['text', 'timeline', 'writer']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [output, cmocka]))
endforeach
executable('list-spans', 'list_spans.c', dependencies: [analysis])
