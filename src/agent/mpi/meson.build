subdir('ledger')
subdir('wrappers')
