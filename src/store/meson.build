store = declare_dependency(include_directories: src, dependencies: [glib])
