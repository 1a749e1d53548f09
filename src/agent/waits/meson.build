wait_hook_sources = files(
  'barrier.c',
  'child.c',
  'condition.c',
  'file_lock.c',
  'futex.c',
  'gomp_regions.c',
  'gomp_tasks.c',
  'join.c',
  'lock_names.c',
  'mutex.c',
  'omp_locks.c',
  'omp_runtime.c',
  'omp_team.c',
  'omp_tool.c',
  'origins.c',
  'rwlock.c',
  'semaphore.c',
  'sleep.c',
  'spinlock.c',
  'waiters.c',
)

wait_hook_link_args = []
if cpu == 'x86_64'
  wait_hook_link_args += '-Wl,--version-script=' + meson.current_source_dir() / 'versions.map'
endif
