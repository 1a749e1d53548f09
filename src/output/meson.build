output_needs = [analysis, dependency('jansson'), dependency('libdeflate')]
output_sources = files(
  'csv.c',
  'export.c',
  'gzip.c',
  'json.c',
  'report.c',
  'screen.c',
  'stat.c',
  'table_text.c',
  'target.c',
  'terminal.c',
  'text.c',
  'tree_guides.c',
)
subdir('calls')
subdir('code')
subdir('diff')
subdir('exports')
subdir('flame')
subdir('heap')
subdir('page')
subdir('regions')
subdir('summary')

output = declare_dependency(
  dependencies: output_needs,
  link_with: static_library('output', output_sources, dependencies: output_needs),
)
