flame_assets = configuration_data()
foreach name, file : {'FLAME_SCRIPT': 'flame.js', 'FLAME_STYLE': 'flame.css'}
  # Two question marks would start a trigraph.
  text = import('fs').read(file).replace('\\', '\\\\').replace('?', '\\?')
  flame_assets.set_quoted(name, text.replace('\n', '\\n'))
endforeach
configure_file(output: 'assets.h', configuration: flame_assets)

output_sources += files('flame.c', 'layout.c', 'svg.c')
