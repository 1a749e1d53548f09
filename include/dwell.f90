! libdwell for Fortran 2008 or later. Compile this file with the program, since no compiler reads
! another's module files:
!
!     gfortran $(pkg-config --variable=fortran_source dwell) app.f90 $(pkg-config --libs dwell)
!
! dwell.h says what each procedure does, and docs/libdwell.md how Fortran differs.
module dwell
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: output_unit
  implicit none
  private

  public :: dwell_version
  public :: dwell_clock_name, dwell_clock_ticks, dwell_clock_tick_ns
  public :: dwell_cycles_invariant, dwell_cycles_synchronized
  public :: dwell_timer_start, dwell_timer_elapsed
  public :: dwell_region_begin, dwell_region_end, dwell_mark, dwell_counter
  public :: dwell_pause, dwell_resume
  public :: dwell_bench, dwell_compare

  ! More than the library keeps of a region's name, so that it is the library that cuts it.
  integer, parameter :: NAME_SIZE = 512

  integer(c_int), parameter, public :: &
    DWELL_CLOCK_MONOTONIC = 0, &
    DWELL_CLOCK_CYCLES = 1, &
    DWELL_CLOCK_CYCLES_UNFENCED = 2, &
    DWELL_CLOCK_CYCLES_SERIALIZED = 3, &
    DWELL_CLOCK_THREAD_CPU = 4, &
    DWELL_CLOCK_PROCESS_CPU = 5, &
    DWELL_CLOCK_CLOCK = 6, &
    DWELL_CLOCK_TIMES = 7

  integer(c_int32_t), parameter, public :: &
    DWELL_INTERVAL_MIGRATED = 1, &
    DWELL_INTERVAL_TOO_SHORT = 2, &
    DWELL_INTERVAL_UNRELIABLE = 4

  integer(c_int32_t), parameter, public :: &
    DWELL_BENCH_TEXT = 1, &
    DWELL_BENCH_JSON = 2, &
    DWELL_BENCH_SILENT = 3

  integer(c_int32_t), parameter, public :: &
    DWELL_TIMING_UNSETTLED = 1, &
    DWELL_TIMING_FEW_RUNS = 2, &
    DWELL_TIMING_EMPTY = 4, &
    DWELL_TIMING_BLOCKS = 8, &
    DWELL_TIMING_PREEMPTED = 16, &
    DWELL_TIMING_COARSE = 32, &
    DWELL_TIMING_UNEVEN = 64

  integer(c_int32_t), parameter, public :: &
    DWELL_VERDICT_UNDECIDED = 0, &
    DWELL_VERDICT_SAME = 1, &
    DWELL_VERDICT_FASTER = 2, &
    DWELL_VERDICT_SLOWER = 3

  integer(c_int64_t), parameter :: &
    DWELL_TURN_DONE = 0, &
    DWELL_TURN_FIRST = 1, &
    DWELL_TURN_SECOND = 2, &
    DWELL_TURN_EMPTY = 3

  type, bind(c), public :: dwell_timer
    integer(c_int64_t) :: opaque(4) = 0
  end type

  type, bind(c), public :: dwell_interval
    real(c_double) :: ns
    integer(c_int64_t) :: ticks
    integer(c_int32_t) :: flags
  end type

  type, bind(c), public :: dwell_bench_options
    integer(c_int32_t) :: size = 0, k = 0
    real(c_double) :: tolerance = 0, seconds = 0, max_seconds = 0, warmup_seconds = 0
    type(c_funptr) :: prepare = c_null_funptr
    type(c_ptr) :: context = c_null_ptr, output = c_null_ptr
    integer(c_int32_t) :: format = 0
    logical(c_bool) :: cold = .false., skip_pmu = .false.
    integer(c_int16_t) :: reserved = 0
  end type

  type, bind(c), public :: dwell_timing
    integer(c_int32_t) :: size, flags
    real(c_double) :: best_ns, best_spread, median_ns, median_low_ns, median_high_ns, mean_ns
    real(c_double) :: best_ticks, median_ticks, overhead_ns
    integer(c_int64_t) :: calls_per_run, runs, blocked_runs, preempted_runs, migrated_runs
    real(c_double) :: cycles, instructions, branch_misses, cache_misses
  end type

  type, bind(c), public :: dwell_ratio
    integer(c_int32_t) :: size, verdict
    real(c_double) :: value, low, high
  end type

  type, bind(c), public :: dwell_comparison
    type(dwell_timing) :: first, second
    type(dwell_ratio) :: ratio
  end type

  type, bind(c) :: dwell_turn
    integer(c_int64_t) :: code, calls
  end type

  abstract interface
    subroutine action()
    end subroutine
  end interface

  type :: held_action
    procedure(action), pointer, nopass :: run => null()
  end type

  interface dwell_counter
    module procedure counter_double, counter_float, counter_int32, counter_int64
  end interface

  interface
    integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function

    type(c_ptr) function c_version() bind(c, name='dwell_version')
      import
    end function

    type(c_ptr) function c_clock_name(which) bind(c, name='dwell_clock_name')
      import
      integer(c_int), value :: which
    end function

    integer(c_int64_t) function dwell_clock_ticks(which) bind(c)
      import
      integer(c_int), value :: which
    end function

    real(c_double) function dwell_clock_tick_ns(which) bind(c)
      import
      integer(c_int), value :: which
    end function

    logical(c_bool) function dwell_cycles_invariant() bind(c)
      import
    end function

    logical(c_bool) function dwell_cycles_synchronized() bind(c)
      import
    end function

    type(dwell_timer) function dwell_timer_start(which) bind(c)
      import
      integer(c_int), value :: which
    end function

    type(dwell_interval) function dwell_timer_elapsed(timer) bind(c)
      import
      type(dwell_timer), intent(in) :: timer
    end function

    subroutine c_region_begin(name) bind(c, name='dwell_region_begin')
      import
      character(kind=c_char), intent(in) :: name(*)
    end subroutine

    subroutine dwell_region_end() bind(c)
    end subroutine

    subroutine c_mark(name) bind(c, name='dwell_mark')
      import
      character(kind=c_char), intent(in) :: name(*)
    end subroutine

    subroutine c_counter(name, value) bind(c, name='dwell_counter')
      import
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
    end subroutine

    subroutine dwell_pause() bind(c)
    end subroutine

    subroutine dwell_resume() bind(c)
    end subroutine

    type(c_ptr) function dwell_bench_new(first_name, second_name, options) bind(c)
      import
      type(c_ptr), value :: first_name, second_name
      type(dwell_bench_options), intent(in) :: options
    end function

    subroutine dwell_bench_free(bench) bind(c)
      import
      type(c_ptr), value :: bench
    end subroutine

    subroutine dwell_fortran_bench_next(bench, turn) bind(c)
      import
      type(c_ptr), value :: bench
      type(dwell_turn), intent(out) :: turn
    end subroutine

    subroutine dwell_bench_timing(bench, code, timing, size) bind(c)
      import
      type(c_ptr), value :: bench
      integer(c_int64_t), value :: code
      type(dwell_timing), intent(out) :: timing
      integer(c_size_t), value :: size
    end subroutine

    subroutine dwell_bench_ratio(bench, ratio, size) bind(c)
      import
      type(c_ptr), value :: bench
      type(dwell_ratio), intent(out) :: ratio
      integer(c_size_t), value :: size
    end subroutine
  end interface

contains

  ! Empty for a null pointer.
  function from_c(pointer) result(text)
    type(c_ptr), intent(in) :: pointer
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    text = ''
    if (.not. c_associated(pointer)) return
    call c_f_pointer(pointer, letters, [c_strlen(pointer)])
    text = transfer(letters, repeat(' ', size(letters)))
  end function

  function dwell_version() result(version)
    character(:), allocatable :: version
    version = from_c(c_version())
  end function

  function dwell_clock_name(which) result(name)
    integer(c_int), intent(in) :: which
    character(:), allocatable :: name
    name = from_c(c_clock_name(which))
  end function

  ! What threads may call is recursive, which keeps its variables on the stack under any options.
  recursive subroutine to_c(name, text)
    character(*), intent(in) :: name
    character(NAME_SIZE), intent(out) :: text
    integer :: length
    length = min(len_trim(name), NAME_SIZE - 1)
    text(:length) = name(:length)
    text(length + 1:length + 1) = c_null_char
  end subroutine

  recursive subroutine dwell_region_begin(name)
    character(*), intent(in) :: name
    character(NAME_SIZE) :: text
    call to_c(name, text)
    call c_region_begin(text)
  end subroutine

  recursive subroutine dwell_mark(name)
    character(*), intent(in) :: name
    character(NAME_SIZE) :: text
    call to_c(name, text)
    call c_mark(text)
  end subroutine

  recursive subroutine counter_double(name, value)
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value
    character(NAME_SIZE) :: text
    call to_c(name, text)
    call c_counter(text, value)
  end subroutine

  recursive subroutine counter_float(name, value)
    character(*), intent(in) :: name
    real(c_float), intent(in) :: value
    call counter_double(name, real(value, c_double))
  end subroutine

  recursive subroutine counter_int32(name, value)
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in) :: value
    call counter_double(name, real(value, c_double))
  end subroutine

  recursive subroutine counter_int64(name, value)
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: value
    call counter_double(name, real(value, c_double))
  end subroutine

  subroutine nothing()
  end subroutine

  subroutine run_held(context) bind(c, name='')
    type(c_ptr), value :: context
    type(held_action), pointer :: held
    call c_f_pointer(context, held)
    call held%run()
  end subroutine

  ! The empty turn makes the same call through a pointer, so that an empty subroutine is found out.
  subroutine take_turns(bench, first, second)
    type(c_ptr), intent(in) :: bench
    procedure(action) :: first, second
    type(held_action) :: codes(DWELL_TURN_FIRST:DWELL_TURN_EMPTY)
    type(dwell_turn) :: turn
    integer(c_int64_t) :: i
    codes(DWELL_TURN_FIRST)%run => first
    codes(DWELL_TURN_SECOND)%run => second
    codes(DWELL_TURN_EMPTY)%run => nothing
    do
      call dwell_fortran_bench_next(bench, turn)
      if (turn%code == DWELL_TURN_DONE) exit
      do i = 1, turn%calls
        call codes(turn%code)%run()
      end do
    end do
  end subroutine

  subroutine measure(first_name, first, second_name, second, options, prepare, both)
    character(*), intent(in) :: first_name
    character(*), intent(in), optional :: second_name
    procedure(action) :: first, second
    type(dwell_bench_options), intent(in), optional :: options
    procedure(action), optional :: prepare
    type(dwell_comparison), intent(out) :: both
    character(kind=c_char), allocatable, target :: first_text(:), second_text(:)
    type(held_action), target :: held
    type(dwell_bench_options) :: chosen
    type(c_ptr) :: bench, second_pointer
    integer :: ignored

    chosen = dwell_bench_options()
    if (present(options)) chosen = options
    chosen%size = int(c_sizeof(chosen), c_int32_t)
    if (present(prepare)) then
      held%run => prepare
      chosen%prepare = c_funloc(run_held)
      chosen%context = c_loc(held)
    end if
    allocate(first_text, source=transfer(trim(first_name) // c_null_char, [c_null_char]))
    second_pointer = c_null_ptr
    if (present(second_name)) then
      allocate(second_text, source=transfer(trim(second_name) // c_null_char, [c_null_char]))
      second_pointer = c_loc(second_text)
    end if

    ! The figures are printed by C, whose buffer is another.
    flush(output_unit, iostat=ignored)
    bench = dwell_bench_new(c_loc(first_text), second_pointer, chosen)
    call take_turns(bench, first, second)
    call dwell_bench_timing(bench, DWELL_TURN_FIRST, both%first, c_sizeof(both%first))
    call dwell_bench_timing(bench, DWELL_TURN_SECOND, both%second, c_sizeof(both%second))
    call dwell_bench_ratio(bench, both%ratio, c_sizeof(both%ratio))
    call dwell_bench_free(bench)
  end subroutine

  ! Times a subroutine that has no arguments. `prepare` is called before each call, and not timed.
  subroutine dwell_bench(name, code, options, prepare, timing)
    character(*), intent(in) :: name
    procedure(action) :: code
    type(dwell_bench_options), intent(in), optional :: options
    procedure(action), optional :: prepare
    type(dwell_timing), intent(out), optional :: timing
    type(dwell_comparison) :: both
    call measure(name, code, second=nothing, options=options, prepare=prepare, both=both)
    if (present(timing)) timing = both%first
  end subroutine

  subroutine dwell_compare(first_name, first, second_name, second, options, prepare, comparison)
    character(*), intent(in) :: first_name, second_name
    procedure(action) :: first, second
    type(dwell_bench_options), intent(in), optional :: options
    procedure(action), optional :: prepare
    type(dwell_comparison), intent(out), optional :: comparison
    type(dwell_comparison) :: both
    call measure(first_name, first, second_name, second, options, prepare, both)
    if (present(comparison)) comparison = both
  end subroutine

end module
