executable('step-oracle', 'step_oracle.c', dependencies: [record])
executable('scan-probe', 'scan_probe.c', dependencies: [record])
