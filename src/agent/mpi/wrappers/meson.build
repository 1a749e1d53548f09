mpi_libraries = {}
