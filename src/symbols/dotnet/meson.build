dotnet_symbol_sources = files('csharp_names.c', 'metadata.c', 'method_name.c', 'ready_to_run.c')
