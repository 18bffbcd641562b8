! One program for the three Fortran bindings, each of which defines BINDING and the handle types.
program fortran
    BINDING
    integer, parameter :: n = 50000
    integer, asynchronous :: out(n), in(n)
    integer :: rank, peer, provided, i, count, which, ierr
    logical :: done
    HANDLE(MPI_Comm) :: comm
    integer :: ones(2) = 1, offsets(2) = [0, 4]
    HANDLE(MPI_Datatype) :: odd, types(2)
    HANDLE(MPI_Message) :: message
    HANDLE(MPI_Request) :: requests(3)
    STATUS(status)

    call MPI_Init_thread(MPI_THREAD_MULTIPLE, provided, ierr)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierr)
    peer = 1 - rank
    types = MPI_INTEGER
    out = [(rank + 2 * i, i = 1, n)]

    in = 0
    call MPI_Irecv(in, n, MPI_INTEGER, peer, 1, comm, requests(1), ierr)
    call MPI_Ibarrier(comm, requests(2), ierr)
    call MPI_Isend(out, n, MPI_INTEGER, peer, 1, comm, requests(3), ierr)
    call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, ierr)
    call check(all(in == out - rank + peer) .and. SAME(requests(1), MPI_REQUEST_NULL), 'waitall')

    call MPI_Type_vector(n / 2, 1, 2, MPI_INTEGER, odd, ierr)
    call MPI_Type_commit(odd, ierr)
    call MPI_Sendrecv(out, 1, odd, peer, 2, in, n, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, &
                      comm, status, ierr)
    call MPI_Get_count(status, MPI_INTEGER, count, ierr)
    call check(count == n / 2 .and. FIELD(status, MPI_SOURCE) == peer, 'status')
    call check(in(2) == peer + 6 .and. FIELD(status, MPI_TAG) == 2, 'vector')
    call MPI_Type_free(odd, ierr)

    ! The host gives this type the same handle.
    call MPI_Type_vector(n / 4, 1, 4, MPI_INTEGER, odd, ierr)
    call MPI_Type_commit(odd, ierr)
    call MPI_Sendrecv(out, 1, odd, peer, 2, in, n, MPI_INTEGER, peer, 2, comm, status, ierr)
    call check(in(2) == peer + 10, 'reused handle')
    call MPI_Type_free(odd, ierr)

    call MPI_Recv_init(in, 1, MPI_INTEGER, peer, 3, comm, requests(1), ierr)
    call MPI_Send_init(out, 1, MPI_INTEGER, peer, 3, comm, requests(2), ierr)
    do i = 1, 5
        out(1) = i
        call MPI_Startall(2, requests, ierr)
        call complete(i)
        call check(in(1) == i .and. .not. SAME(requests(1), MPI_REQUEST_NULL), 'persistent')
    end do
    call MPI_Request_free(requests(1), ierr)
    call MPI_Request_free(requests(2), ierr)

    call MPI_Issend(out, 2, MPI_INTEGER, peer, 4, comm, requests(1), ierr)
    call MPI_Mprobe(peer, 4, comm, message, status, ierr)
    call MPI_Mrecv(in, 2, MPI_INTEGER, message, status, ierr)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, ierr)
    call check(in(2) == peer + 4 .and. SAME(message, MPI_MESSAGE_NULL), 'matched probe')

    call MPI_Irecv(in, 1, MPI_INTEGER, peer, 5, comm, requests(1), ierr)
    call MPI_Cancel(requests(1), ierr)
    call MPI_Wait(requests(1), status, ierr)
    call MPI_Test_cancelled(status, done, ierr)
    call check(done, 'cancel')

    in(1) = 3
    call MPI_Allreduce(MPI_IN_PLACE, in, 1, MPI_INTEGER, MPI_SUM, comm, ierr)
    call check(in(1) == 6, 'allreduce')

    ! Open MPI 5's binding looks into this request, and may write to it.
    do i = 1, 3
        call MPI_Ialltoallw(out, ones, offsets, types, in, ones, offsets, types, comm, &
                            requests(1), ierr)
        call MPI_Wait(requests(1), status, ierr)
        call check(in(peer + 1) == merge(5, peer + 4, rank == 0), 'alltoallw')
    end do

    in(1:2) = [7, rank]
    call MPI_Iallreduce(MPI_IN_PLACE, in, 1, MPI_2INTEGER, MPI_MAXLOC, comm, requests(1), ierr)
    call MPI_Wait(requests(1), status, ierr)
    call check(in(2) == 0, 'maxloc')
    call MPI_Comm_free(comm, ierr)
    call MPI_Finalize(ierr)

contains

    subroutine check(good, what)
        logical, intent(in) :: good
        character(*), intent(in) :: what

        if (.not. good) then
            print *, 'failed: ', what
            error stop 1
        end if
    end subroutine

    subroutine complete(way)
        integer, intent(in) :: way
        integer :: indices(2)

        done = .false.
        do while (.not. done)
            select case (way)
            case (1)
                call MPI_Testall(2, requests, done, MPI_STATUSES_IGNORE, ierr)
            case (2)
                call MPI_Waitany(2, requests, which, status, ierr)
                call MPI_Waitany(2, requests, which, status, ierr)
                done = .true.
            case (3)
                call MPI_Waitsome(2, requests, count, indices, MPI_STATUSES_IGNORE, ierr)
                done = count == MPI_UNDEFINED
            case (4)
                call MPI_Wait(requests(2), status, ierr)
                call MPI_Test(requests(1), done, status, ierr)
            case default
                call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierr)
                done = .true.
            end select
        end do
    end subroutine
end program
