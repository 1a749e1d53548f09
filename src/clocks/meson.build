clocks_needs = [timing, analysis, dependency('threads')]
clocks = declare_dependency(
  dependencies: clocks_needs,
  link_with: static_library(
    'clocks',
    files('figures.c', 'skew.c', 'survey.c'),
    dependencies: clocks_needs,
  ),
)
