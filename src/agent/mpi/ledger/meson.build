mpi_ledger_sources = files('books.c', 'entries.c', 'index.c', 'ledger.c')
