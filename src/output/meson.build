output_needs = [analysis, dependency('jansson')]
output = declare_dependency(
  dependencies: output_needs,
  link_with: static_library(
    'output',
    'csv.c',
    'folded.c',
    'json.c',
    'report.c',
    'screen.c',
    'summary.c',
    'summary_waits.c',
    'table_text.c',
    'terminal.c',
    'text.c',
    'tree_guides.c',
    dependencies: output_needs,
  ),
)
