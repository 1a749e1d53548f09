executable('step-oracle', 'step_oracle.c', 'shadow_' + cpu + '.c', dependencies: [record])
executable('scan-probe', 'scan_probe.c', dependencies: [record])
test('cpu_meter', executable('test-cpu-meter', 'test_cpu_meter.c', dependencies: [record, cmocka]))
test('lane', executable('test-lane', 'test_lane.c', dependencies: [record, cmocka]))
