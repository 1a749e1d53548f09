isa_needs = [symbols, cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')]
isa = declare_dependency(
  dependencies: isa_needs,
  link_with: static_library(
    'isa',
    files(
      'functions.c',
      'imports.c',
      'instruction.c',
      'linkage.c',
      'stubs.c',
      'survey.c',
      'windows.c',
    ),
    dependencies: isa_needs,
  ),
)
