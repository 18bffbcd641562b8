# shellcheck shell=bash disable=SC2034
# Programs that every transport must pass. They take any even number of ranks.

POINT_TO_POINT_PROGRAMS=(mpi/p2p mpi/completion mpi/modes mpi/datatypes mpi/errors mpi/comms
    mpi/threads mpi/progress mpi/endings mpi/ibarrier)

# What a program leaves to the host on purpose: calls, and the last words of reasons.
# Non-blocking reductions are passed where the operation is the program's own.
declare -gA PASSED_BY=(
    [coll/overlap]='intercommunicator'
    [coll/situations]='intercommunicator'
    [mpi/arrays]='intercommunicator'
    [mpi/cliffs]='intercommunicator|session'
    [mpi/completion]='intercommunicator|Iallreduce'
    [mpi/constructors]='intercommunicator'
    [mpi/floods]='intercommunicator'
    [mpi/ibarrier]='intercommunicator'
    [mpi/modes]='intercommunicator'
    [mpi/mpi4]='session|Allreduce_init'
    [mpi/passed]='intercommunicator|session|another job'
    [mpi/progress]='intercommunicator|Iallreduce'
    [random/programs]='Iallreduce'
)

point_to_point_suite() {
    local name

    for name in "${POINT_TO_POINT_PROGRAMS[@]}"; do
        [[ $name != mpi/errors ]] || host_checks_arguments || continue
        both_ways carried_job "$name"
    done
}
