! As planted.c. The calls reach multiep from the host's Fortran binding, and not from this file.
module phases
    use mpi
    use iso_c_binding
    implicit none
    interface
        subroutine usleep(microseconds) bind(c)
            import
            integer(c_int), value :: microseconds
        end subroutine
    end interface
contains
    subroutine mp_max(number)
        integer :: number, own, error

        own = number
        call MPI_Allreduce(own, number, 1, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, error)
    end subroutine

    subroutine even_phase(number)
        integer :: number

        call usleep(5000)
        call mp_max(number)
    end subroutine

    subroutine uneven_phase(number, is_late)
        integer :: number
        logical :: is_late

        call usleep(merge(50000, 1000, is_late))
        call mp_max(number)
    end subroutine
end module

program planted
    use phases
    implicit none
    integer :: rank, step, error, unset, number = 0

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call get_environment_variable("BALANCED", status=unset)
    do step = 1, 10
        call even_phase(number)
        call uneven_phase(number, rank == 1 .or. unset == 0)
    end do
    call MPI_Finalize(error)
end program
