"""The names that each preloaded library exports, and those that it may import.

A new export changes what the program calls. A new import must be safe wherever it is reached, be
it before the C library is ready, inside `malloc`, or after `fork`. Add a name only once it is."""

from dataclasses import dataclass


def names(text):
    return set(text.split())


# Exports. Each takes the place of the program's function of that name.

STARTING_PROGRAMS = names(
    """
    execl execle execlp execv execve execveat execvp execvpe fexecve popen posix_spawn posix_spawnp
    system
    """
)
MPI_LEDGER = names(
    """
    dwell_mpi_awaits_group dwell_mpi_awaits_peer dwell_mpi_begin dwell_mpi_deed dwell_mpi_end
    dwell_mpi_enter dwell_mpi_forget_stacks dwell_mpi_leave dwell_mpi_leave_fruitless
    dwell_mpi_leave_with dwell_mpi_return_ordinal dwell_mpi_take_ordinal dwell_mpi_warn
    dwell_mpi_withdraw_receive
    """
)
THREADS_AND_SIGNALS = names(
    """
    __sysv_signal _exit pthread_create pthread_kill pthread_sigmask sigaction sigaltstack signal
    sigprocmask sigtimedwait sigwait sigwaitinfo sysv_signal thrd_create
    """
)
OPENMP = names(
    """
    GOMP_barrier GOMP_barrier_cancel GOMP_critical_end GOMP_critical_name_end
    GOMP_critical_name_start GOMP_critical_start GOMP_loop_end GOMP_loop_end_cancel GOMP_parallel
    GOMP_parallel_loop_dynamic GOMP_parallel_loop_guided
    GOMP_parallel_loop_maybe_nonmonotonic_runtime GOMP_parallel_loop_nonmonotonic_dynamic
    GOMP_parallel_loop_nonmonotonic_guided GOMP_parallel_loop_nonmonotonic_runtime
    GOMP_parallel_loop_runtime GOMP_parallel_loop_static GOMP_parallel_reductions
    GOMP_parallel_sections GOMP_sections_end GOMP_sections_end_cancel GOMP_task GOMP_taskloop
    GOMP_taskloop_ull __kmpc_critical __kmpc_critical_with_hint __kmpc_end_critical omp_init_lock
    omp_init_lock_ omp_init_nest_lock omp_init_nest_lock_ omp_set_lock omp_set_lock_
    omp_set_nest_lock omp_set_nest_lock_ omp_unset_lock omp_unset_lock_ omp_unset_nest_lock
    omp_unset_nest_lock_ ompt_start_tool
    """
)
WAITS = names(
    """
    clock_nanosleep cnd_broadcast cnd_destroy cnd_init cnd_signal cnd_timedwait cnd_wait
    dwell_agent_name_lock flock mtx_destroy mtx_init mtx_lock mtx_timedlock mtx_unlock nanosleep
    pause pthread_barrier_destroy pthread_barrier_init pthread_barrier_wait pthread_clockjoin_np
    pthread_cond_broadcast pthread_cond_clockwait pthread_cond_destroy pthread_cond_init
    pthread_cond_signal pthread_cond_timedwait pthread_cond_wait pthread_join
    pthread_mutex_clocklock pthread_mutex_destroy pthread_mutex_init pthread_mutex_lock
    pthread_mutex_timedlock pthread_mutex_unlock pthread_rwlock_clockrdlock
    pthread_rwlock_clockwrlock pthread_rwlock_destroy pthread_rwlock_init pthread_rwlock_rdlock
    pthread_rwlock_timedrdlock pthread_rwlock_timedwrlock pthread_rwlock_unlock
    pthread_rwlock_wrlock pthread_spin_destroy pthread_spin_init pthread_spin_lock
    pthread_spin_unlock pthread_timedjoin_np sem_clockwait sem_destroy sem_init sem_post
    sem_timedwait sem_wait sigsuspend sleep syscall thrd_join thrd_sleep usleep wait wait3 wait4
    waitid waitpid
    """
)
INPUT_OUTPUT = names(
    """
    __open64_2 __open_2 __openat64_2 __openat_2 __poll_chk __ppoll_chk __pread64_chk __pread_chk
    __read_chk __recv_chk __recvfrom_chk accept accept4 close close_range closefrom connect
    copy_file_range creat creat64 dup2 dup3 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait fcntl
    fcntl64 fdatasync fopen fopen64 freopen freopen64 fsync ioctl open open64 openat openat64 pclose
    poll ppoll pread pread64 preadv preadv2 preadv64 preadv64v2 pselect pwrite pwrite64 pwritev
    pwritev2 pwritev64 pwritev64v2 read readv recv recvfrom recvmmsg recvmsg select send sendfile
    sendfile64 sendmmsg sendmsg sendto splice sync_file_range syncfs write writev
    """
)
WITH_64_BIT_TIME = names(
    """
    __clock_nanosleep_time64 __cnd_timedwait64 __epoll_pwait2_time64 __fcntl_time64 __ioctl_time64
    __mtx_timedlock64 __nanosleep64 __ppoll64 __pselect64 __pthread_clockjoin_np64
    __pthread_cond_clockwait64 __pthread_cond_timedwait64 __pthread_mutex_clocklock64
    __pthread_mutex_timedlock64 __pthread_rwlock_clockrdlock64 __pthread_rwlock_clockwrlock64
    __pthread_rwlock_timedrdlock64 __pthread_rwlock_timedwrlock64 __pthread_timedjoin_np64
    __recvmmsg64 __recvmsg64 __select64 __sem_clockwait64 __sem_timedwait64 __sendmmsg64 __sendmsg64
    __thrd_sleep64 __wait3_time64 __wait4_time64
    """
)
NEW_AND_DELETE = names(
    """
    _ZdaPv _ZdaPvRKSt9nothrow_t _ZdaPvSt11align_val_t _ZdaPvSt11align_val_tRKSt9nothrow_t _ZdaPvm
    _ZdaPvmSt11align_val_t _ZdlPv _ZdlPvRKSt9nothrow_t _ZdlPvSt11align_val_t
    _ZdlPvSt11align_val_tRKSt9nothrow_t _ZdlPvm _ZdlPvmSt11align_val_t _Znam _ZnamRKSt9nothrow_t
    _ZnamSt11align_val_t _ZnamSt11align_val_tRKSt9nothrow_t _Znwm _ZnwmRKSt9nothrow_t
    _ZnwmSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t
    """
)
HEAP = names(
    """
    _Exit aligned_alloc calloc daemon dallocx free free_aligned_sized free_sized malloc mallocx
    memalign mmap mmap64 mremap munmap posix_memalign pvalloc rallocx realloc sdallocx valloc
    xallocx
    """
)

# Imports. A function stands for its 64-bit and checked variants too.

FROM_TOOLCHAIN = names(
    """
    _ITM_deregisterTMCloneTable _ITM_registerTMCloneTable __cxa_finalize __errno_location
    __gmon_start__ __stack_chk_fail __stack_chk_guard __tls_get_addr
    """
)
# They neither allocate nor lock.
ON_BYTES = names(
    """
    __ctype_b_loc basename memccpy memchr memcmp memcpy memmem memmove memrchr memset stpcpy
    strcasecmp strchr strchrnul strcmp strcpy strcspn strlen strncasecmp strncmp strncpy strnlen
    strrchr strsep strspn strstr strtol strtoull
    """
)
# The stream and `free` build the command of `system` and `popen`.
FOR_STARTING_PROGRAMS = names(
    """
    __environ _dl_find_object access dlsym dlvsym environ fclose fgetxattr fputc free fstat fstatat
    fwrite getegid getenv geteuid getgid getuid open_memstream shmctl stat syscall
    """
)
# For switching runtimes on, which the 32-bit libraries do not do.
FOR_RUNTIMES = names(
    """
    __libc_single_threaded __register_atfork asprintf calloc close dl_iterate_phdr dlclose dlerror
    dlopen fcntl fdopen fflush fnmatch fopen getauxval getpagesize getpid getrlimit memfd_create
    mmap mprotect open pthread_attr_destroy pthread_attr_getstacksize pthread_getattr_np
    pthread_self setlinebuf snprintf statvfs strdup
    """
)
FOR_SAMPLING = names(
    """
    __register_atfork __sigaction _r_debug fcloseall getauxval getsockopt on_exit
    pthread_attr_destroy pthread_attr_getstacksize pthread_attr_init pthread_key_create pthread_self
    pthread_setspecific pthread_sigqueue sigaddset sigdelset sigismember
    """
)
FOR_HOOKS = names(
    """
    __libc_single_threaded dlclose dlerror dlopen pthread_getcpuclockid pthread_testcancel
    """
)
FOR_HEAP = names("__cxa_at_quick_exit dladdr1 gnu_get_libc_version malloc_usable_size")
FOR_ITT = names(
    """
    __progname __register_atfork _dl_find_object clock_gettime dwell_agent_name_lock getauxval
    geteuid getpid getppid gettid madvise munmap prctl program_invocation_short_name pthread_self
    shmat shmctl shmdt snprintf stat
    """
)
# It prints only when it is loaded by hand, with a wrong folder.
FOR_JVMTI = names(
    """
    access asprintf calloc clock_gettime dladdr dlclose dlopen dlsym fprintf free getpid malloc
    mtx_init mtx_lock mtx_unlock pthread_attr_destroy pthread_attr_getstack pthread_getattr_np
    pthread_mutex_lock pthread_mutex_unlock pthread_self realloc realpath snprintf stat stderr
    strdup strndup tfind tsearch unlink
    """
)
FOR_USHER = names(
    """
    __environ __getdelim _exit access asprintf bind close closefrom connect dprintf dup2 environ
    execv execve execvpe fclose fcntl fgetxattr fopen free fstat fstatat getauxval getegid getenv
    geteuid getgid gethostname getsockopt getuid listen memfd_create open prctl realpath recv send
    setenv setsid setsockopt shmctl snprintf socket stat syscall time usleep waitpid write
    """
)
FOR_SWITCHBOARD = names("dl_iterate_phdr dladdr dlerror dlopen dlsym getpagesize mprotect snprintf")
FOR_WRAPPERS = names(
    """
    calloc fclose fopen free getdelim getenv gethostname getpid getsockopt sched_yield snprintf
    """
)
# All that the handler of the sampling signal may reach.
WHILE_SAMPLING = names("_dl_find_object pthread_self sigaddset")


@dataclass(frozen=True)
class Symbols:
    exports: set
    imports: set
    generated: str = ""  # a pattern for further exports, which follow from the installed MPIs

    def plus(self, exports, imports):
        return Symbols(self.exports | exports, self.imports | imports)


ENVOY32 = Symbols(STARTING_PROGRAMS | {"getenv"}, ON_BYTES | FOR_STARTING_PROGRAMS)
ENVOY = ENVOY32.plus(set(), FOR_RUNTIMES)
AGENT = ENVOY.plus(THREADS_AND_SIGNALS | MPI_LEDGER, FOR_SAMPLING)
AGENT32 = Symbols(
    STARTING_PROGRAMS | THREADS_AND_SIGNALS | {"__sigtimedwait64"}, ENVOY32.imports | FOR_SAMPLING
)
HOOKS = AGENT.plus(WAITS | OPENMP | INPUT_OUTPUT, FOR_HOOKS)
WRAPPERS = Symbols(
    {"dwell_wrappers_open"}, ON_BYTES | MPI_LEDGER | FOR_WRAPPERS, r"dwell_P?MPI_\w+"
)
LIBRARIES = {
    "envoy": ENVOY,
    "agent": AGENT,
    "hooks": HOOKS,
    "heap": AGENT.plus(HEAP | NEW_AND_DELETE, FOR_HEAP),
    "hooks-heap": HOOKS.plus(HEAP | NEW_AND_DELETE, FOR_HEAP),
    "envoy32": ENVOY32,
    "agent32": AGENT32,
    "hooks32": AGENT32.plus(WAITS | OPENMP | INPUT_OUTPUT | WITH_64_BIT_TIME, FOR_HOOKS),
    "itt": Symbols({"__itt_api_init"}, ON_BYTES | FOR_ITT),
    "jvmti": Symbols(
        names("Agent_OnLoad dwell_jvmti_prepare dwell_jvmti_start"), ON_BYTES | FOR_JVMTI
    ),
    "usher": Symbols(names("la_activity la_objopen la_version"), ON_BYTES | FOR_USHER),
    "mpi": Symbols({"dlclose"}, ON_BYTES | MPI_LEDGER | FOR_SWITCHBOARD, r"P?MPI_\w+"),
    "mpi-mpich": WRAPPERS,
    "mpi-openmpi": WRAPPERS,
}
