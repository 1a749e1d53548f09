subdir('wrappers')
