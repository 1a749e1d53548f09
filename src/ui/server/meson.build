server_needs = [output, dependency('libmicrohttpd')]
server = declare_dependency(
  dependencies: server_needs,
  link_with: static_library('server', 'server.c', 'viewing.c', dependencies: server_needs),
)
