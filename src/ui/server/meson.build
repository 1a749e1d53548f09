server = declare_dependency()
