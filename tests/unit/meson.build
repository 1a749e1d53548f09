subdir('recording')
subdir('results')
subdir('symbols')
