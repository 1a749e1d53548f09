record_sources = files(
  'account/concurrency.c',
  'account/cpu_meter.c',
  'account/cpu_quota.c',
  'account/io_ledger.c',
  'account/lane.c',
  'account/life.c',
  'account/tasks.c',
  'account/wait_ledger.c',
  'account/wait_objects.c',
  'account/wait_queue.c',
  'address_space.c',
  'agent/agent_file.c',
  'agent/agent_link.c',
  'agent/agent_records.c',
  'agent/agent_source.c',
  'agent/agent_tasks.c',
  'agent/agent_waits.c',
  'agent/itt_users.c',
  'agent/linked_files.c',
  'archiver.c',
  'attach.c',
  'batch.c',
  'checkup.c',
  'child.c',
  'code_pages.c',
  'detours.c',
  'gaps.c',
  'kernel/event_set.c',
  'kernel/fault_probe.c',
  'kernel/kernel_frames.c',
  'kernel/kernel_records.c',
  'kernel/kernel_regions.c',
  'kernel/kernel_source.c',
  'kernel/kernel_symbols.c',
  'kernel/perf_event.c',
  'kernel/perf_rings.c',
  'mapped_file.c',
  'modules.c',
  'namer.c',
  'processor.c',
  'procfs.c',
  'profile.c',
  'recording.c',
  'root.c',
  'run_facts.c',
  'signal_relay.c',
  'source_choice.c',
  'sources.c',
  'stack_tree.c',
  'vdso.c',
  'trace/trace_calls.c',
  'trace/trace_descriptors.c',
  'trace/trace_frames.c',
  'trace/trace_io.c',
  'trace/trace_snapshot.c',
  'trace/trace_source.c',
  'trace/tracefs.c',
)
job_sources = files('../wire/job.c')
record_sources += job_sources
record_needs = [store, symbols, isa]
subdir('calls')
subdir('code')
subdir('hardware')
subdir('heap')
subdir('jit')
subdir('mpi')
subdir('ptrace')
subdir('regions')
subdir('runtimes')
subdir('system')
subdir('timing')
subdir('watch')

record = declare_dependency(
  dependencies: record_needs,
  link_with: static_library('record', record_sources, wire_sources, dependencies: record_needs),
)
