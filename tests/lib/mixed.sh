# shellcheck shell=bash disable=SC2034,SC2153
# Jobs whose communicators are mixed: multiep carries them only within each node.

on_mock_nodes() {
    on_loopback "$1"
    launch+=(env "LD_PRELOAD=$(program mpi/mock_nodes.so)" "MOCK_NODE_RUN=${NODE_RUN:-$(($1 / 2))}")
}

# Jobs with threads are mixed only on request, or on a fast NIC. CHECK_MIXED tells the programs that
# many collectives are the host's, whose own faults they must then avoid.
use_mixed() {
    JOB_ENV+=(MULTIEP_TRANSPORT=shm MULTIEP_PIN=off CHECK_MIXED=1)
    JOB_RANKS=4 CARRIER=mixed
}

use_mock_nodes() {
    JOB_LAUNCH=on_mock_nodes
    use_mixed
}

use_mixed_hosts() {
    use_two_hosts
    use_mixed
    # Open MPI 5's hierarchical collectives hang in some random programs by themselves.
    [[ $HOST != ompi5 ]] || JOB_ENV+=('OMPI_MCA_coll=^han')
}
