files_library = static_library('files', 'rooted.c', include_directories: src, dependencies: glib)
