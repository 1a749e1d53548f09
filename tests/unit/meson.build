subdir('cluster')
subdir('recording')
subdir('results')
subdir('symbols')
