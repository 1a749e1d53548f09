output_needs += otf2
if otf2.found()
  output_sources += files(
    'archive.c',
    'bundle.c',
    'definitions.c',
    'events.c',
    'pairing.c',
    'places.c',
    'spool.c',
  )
endif
output_sources += files(otf2.found() ? 'otf2.c' : 'no_otf2.c')
