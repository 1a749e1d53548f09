isa = declare_dependency()
