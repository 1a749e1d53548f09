foreach name : [
  '__init__',
  'agent',
  'alarm',
  'budgets',
  'commands',
  'frames',
  'function_budget',
  'listing',
  'recorder',
  'region_budget',
  'region_control',
  'session',
  'stopwatch',
  'tool',
]
  configure_file(
    input: name + '.py',
    output: '@PLAINNAME@',
    copy: true,
    install_dir: 'share/dwell/dwell_gdb',
  )
endforeach
