race_sources = files(
  'answer.c',
  'cautions.c',
  'interval.c',
  'profiles.c',
  'progress.c',
  'race.c',
  'rounds.c',
  'runner.c',
  'standings.c',
  'timekeeper.c',
  'words.c',
)
race_needs = [output, record]
race = declare_dependency(
  dependencies: race_needs,
  link_with: static_library('race', race_sources, dependencies: race_needs),
)

starter_sources = files('starter.c')
