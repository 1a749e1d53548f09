record_sources += files('cgroup.c', 'interrupts.c', 'machine.c', 'system_access.c')
