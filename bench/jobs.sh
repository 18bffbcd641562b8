# shellcheck shell=bash
# How bench/table and bench/examples start their jobs. Both run in a build directory with both Debian
# MPIs, and put their programs in $work/openmpi and $work/mpich.

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 LC_ALL=C
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir "$work/openmpi" "$work/mpich"
[[ -z ${INTEL_MPI-} ]] || ln -s "$INTEL_MPI/lib/libmpi.so.12" "$work/libmpich.so.12"

# launch COLUMN RANKS THREADS PROGRAM ARGUMENT...
# A plain MPI gets a core per thread where they fit, and yielding waits where they do not. multiep gets
# its defaults. Intel's thread-split mode needs two threads, and its libfabric path. A program that
# links multiep has it turned off for the plain MPIs.
launch() {
    local column=$1 ranks=$2 threads=$3 program=$4 binding=none
    local plain=(timeout 60 env MULTIEP_MAP=off MULTIEP_PIN=off MULTIEP_STALL=0)
    local -x OMP_NUM_THREADS=$threads
    shift 4

    ((threads > 1)) || binding=core
    ((ranks > 1 || threads == 1)) || plain+=(OMP_PLACES=cores OMP_PROC_BIND=true)
    case $column in
    openmpi)
        "${plain[@]}" mpirun.openmpi --oversubscribe --bind-to "$binding" \
            --mca pml ob1 --mca btl self,vader \
            --mca mpi_yield_when_idle $((ranks * threads > $(nproc))) -n "$ranks" \
            "$work/openmpi/$program" "$@"
        ;;
    mpich)
        "${plain[@]}" mpirun.mpich -bind-to "$binding" -n "$ranks" "$work/mpich/$program" "$@"
        ;;
    intel)
        "${plain[@]}" I_MPI_THREAD_SPLIT=$((threads > 1)) I_MPI_ROOT="$INTEL_MPI" \
            I_MPI_FABRICS="$( ((threads > 1)) && echo shm:ofi || echo shm)" \
            FI_PROVIDER_PATH="$INTEL_MPI/lib" LD_LIBRARY_PATH="$work:$INTEL_MPI/lib" \
            PATH="$INTEL_MPI/bin:$PATH" mpiexec.hydra -n "$ranks" "$work/mpich/$program" "$@"
        ;;
    multiep-*)
        OMPI_MCA_pml=ob1 timeout 60 "mpirun.${column#*-}" -n "$ranks" ./multiep \
            "$work/${column#*-}/$program" "$@"
        ;;
    esac
}

# Shows the job's stderr only if it fails.
launch_quietly() {
    launch "$@" 2>"$work/errors" || { cat "$work/errors" >&2 && return 1; }
}

# prove_carried RANKS THREADS PROGRAM ARGUMENT...: in runs of their own, since a report costs time.
prove_carried() {
    local column

    for column in multiep-openmpi multiep-mpich; do
        rm -f "$work/report.json"
        MULTIEP_REPORT=$work/report.json launch_quietly "$column" "$@" >/dev/null
        jq -e '.messages.shm > 0 and .messages.host == 0' "$work/report.json" >/dev/null ||
            { echo "$column did not carry the traffic of: $*" >&2 && return 1; }
    done
}

# quantile FRACTION: of the numbers on standard input.
quantile() {
    sort -g | awk -v at="$1" '{ v[NR] = $1 } END { print NR ? v[int((NR - 1) * at) + 1] : "-" }'
}

median() {
    quantile 0.5
}
