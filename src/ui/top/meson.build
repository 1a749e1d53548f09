top = declare_dependency()
