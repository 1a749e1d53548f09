executable('symbolize', 'symbolize.c', dependencies: [symbols])
