monitor = declare_dependency()
