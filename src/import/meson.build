import_sources = files(
  'import.c',
)
import_needs = [record]

importer = declare_dependency(
  dependencies: import_needs,
  link_with: static_library('import', import_sources, dependencies: import_needs),
)
