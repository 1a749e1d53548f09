! libdwell for Fortran 2003 or later. Compile this file with the program, since no compiler reads
! another's module files:
!
!     gfortran $(pkg-config --variable=fortran_source dwell) app.f90 $(pkg-config --libs dwell)
!
! dwell.h says what each procedure does, and docs/libdwell.md how Fortran differs.
module dwell
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: dwell_version
  public :: dwell_clock_name, dwell_clock_ticks, dwell_clock_tick_ns
  public :: dwell_cycles_invariant, dwell_cycles_synchronized
  public :: dwell_timer_start, dwell_timer_elapsed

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

  type, bind(c), public :: dwell_timer
    integer(c_int64_t) :: opaque(4) = 0
  end type

  type, bind(c), public :: dwell_interval
    real(c_double) :: ns
    integer(c_int64_t) :: ticks
    integer(c_int32_t) :: flags
  end type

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

end module
