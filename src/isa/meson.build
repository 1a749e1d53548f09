aarch64_listing_sources = files(
  'aarch64/accesses.c',
  'aarch64/classes.c',
  'aarch64/listing.c',
  'aarch64/spelling.c',
  'aarch64/vectors.c',
)

if patches_calls
  isa_needs = [
    symbols,
    cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
    cc.find_library('Zycore'),
  ]
  if not cc.has_header_symbol('Zydis/Zydis.h', 'ZydisDecoderDecodeFull')
    error('Zydis is too old: Dwell needs version 4, which Debian has from release 12 on.')
  endif
  isa_sources = files(
    'functions.c',
    'imports.c',
    'instruction.c',
    'linkage.c',
    'stubs.c',
    'survey.c',
    'windows.c',
    'x86/classes.c',
    'x86/listing.c',
  )
else
  isa_needs = [symbols, dependency('capstone', version: '>= 4', include_type: 'system')]
  isa_sources = aarch64_listing_sources
endif

isa = declare_dependency(
  dependencies: isa_needs,
  link_with: static_library('isa', isa_sources, dependencies: isa_needs),
)
