cli_sources = files(
  'analyses.c',
  'bench.c',
  'choices.c',
  'cli.c',
  'clocks.c',
  'commands.c',
  'debug.c',
  'diff.c',
  'doctor.c',
  'export.c',
  'import.c',
  'main.c',
  'manual/complete.c',
  'manual/man.c',
  'manual/overview.c',
  'merge.c',
  'monitor.c',
  'node.c',
  'report.c',
  'request.c',
  'run.c',
  'stat.c',
  'subject.c',
  'syntax.c',
  'top.c',
  'view.c',
)

install_data('manual/dwell.bash', rename: 'dwell', install_dir: 'share/bash-completion/completions')
install_data('manual/_dwell', install_dir: 'share/zsh/site-functions')
install_data('manual/dwell.fish', install_dir: 'share/fish/vendor_completions.d')
