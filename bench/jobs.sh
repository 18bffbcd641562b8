# shellcheck shell=bash
# How the scripts here start their jobs. They run in a build directory with both Debian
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
    local abi column

    for abi in ${ABIS:-openmpi mpich}; do
        column=multiep-$abi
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

# compare_times LABEL RANKS THREADS PROGRAM ARGUMENT...: for a program that prints a time, and takes
# its duration last. Prints a row of medians, and the speed-ups over the faster MPI. ABIS may name
# just one.
compare_times() {
    local abi column run times=() columns=()

    for abi in ${ABIS:-openmpi mpich}; do
        columns+=("$abi" "multiep-$abi")
    done
    prove_carried "${@:2}" 0.01
    truncate -s 0 "$work"/{,multiep-}{openmpi,mpich}.times
    for ((run = 0; run < ${RUNS:-5}; run++)); do
        for column in "${columns[@]}"; do
            launch_quietly "$column" "${@:2}" >>"$work/$column.times"
        done
    done
    for column in {,multiep-}{openmpi,mpich}; do
        times+=("$(median <"$work/$column.times")")
    done
    echo "${times[*]}" | awk -v label="$1" '
        function gain(time) { return time == "-" ? time : sprintf("%.1fx", best / time) }
        { best = $1 != "-" && ($2 == "-" || $1 < $2) ? $1 : $2
          printf "| %s | %s | %s | %s, %s | %s, %s |\n", label, $1, $2, $3, $4, gain($3), gain($4) }'
}
