arch_sources = files('x86_64.c', 'x86_64_decode.c', 'x86_64_scan.c')
