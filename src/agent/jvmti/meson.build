jvmti_sources = files(
  'compiled.c',
  'dump.c',
  'entry.c',
  'flags.c',
  'interpreted.c',
  'methods.c',
  'sources.c',
)

# The headers of any JDK since 8 serve every JVM, and either processor.
jdk_headers = run_command(find_program(meson.project_source_root() / 'scripts/jdk-headers'), check: false)
jvmti = get_option('jvmti').require(
  jdk_headers.returncode() == 0,
  error_message: 'there is no JDK in JAVA_HOME or on PATH',
)
jvmti_c_args = jdk_headers.stdout().strip().split('\n')
summary('Names for Java methods', jvmti.allowed(), bool_yn: true)
