# shellcheck shell=bash disable=SC2016,SC2154
# What has been released still works. tests/released holds what version 0.1.0 accepted, exported and
# wrote. Add to it at a release, and never change it to make a case pass.

RELEASED=$SRCDIR/tests/released
INFO=$BUILDDIR/multiep-info
BENCH=$BUILDDIR/multiep-bench

rows_of() {
    sed "/^#/d; s/''/unset/" "$RELEASED/$1"
}

# expect_all WANTED FOUND: each line of one file is in the other.
expect_all() {
    [[ -s $1 ]] || fail "$1 is empty"
    ! grep -vxFf "$2" "$1" >missing || fail "released, and now missing: $(paste -sd ' ' missing)"
}

# The path and type of each value in JSON files, such as ".ranks[].host string". The rows of
# multiep-info that scripts find by name keep it: ".node[memlock].soft string".
keys_of() {
    jq -r 'def keys_under($path):
        if type == "object" then to_entries[] | .key as $key | .value | keys_under("\($path).\($key)")
        elif type == "array" then .[] | keys_under("\($path)[\(
            if $path | test("^.(node|network|offloads)$") then .name else "" end)]")
        else "\($path) \(type)" end; keys_under("")' "$@" | sort -u
}

# expect_keys NAME FILE...
expect_keys() {
    keys_of "${@:2}" >"keys-$1.txt"
    expect_all "$RELEASED/keys-$1.txt" "keys-$1.txt"
}

# expect_values OLD NEW FILTER: each value that FILTER leaves of one JSON file is in the other.
expect_values() {
    jq -c "$3 | tostream | select(length == 2)" "$1" >wanted
    jq -c 'tostream' "$2" >found
    expect_all wanted found
}

# read_settings [VARIABLE=VALUE...]: leaves lines of "SETTING=VALUE SOURCE" in `settings`.
read_settings() {
    try "$@" "$INFO" --json
    jq -r '.settings[] | "\(.name)=\(.value) \(.source)"' out >settings
}

once_settings_keep_their_names_and_defaults() {
    local changed

    read_settings
    rows_of settings.txt | awk '{ print $1 "=" ($3 == "unset" ? "" : $3), "default" }' >wanted
    expect_all wanted settings

    mapfile -t changed < <(rows_of settings.txt | awk '{ print $1 "=" $4 }')
    read_settings "${changed[@]}"
    rows_of settings.txt | awk '{ print $1 "=" $4, $1 }' >wanted
    expect_all wanted settings
}

# A flag's value goes through its variable's parser, before --version ends the launcher.
once_settings_accept_their_values() {
    local flag default values value

    while read -r _ flag default values; do
        for value in ${default#unset} $values; do
            "$MULTIEP" "$flag=$value" --version >out || fail "$flag=$value is refused"
        done
    done < <(rows_of settings.txt)
}

# Two aliases of one setting are in different runs.
once_aliases_are_read() {
    local run aliases

    for run in 1 2; do
        rows_of aliases.txt | grep "^$run " >rows
        mapfile -t aliases < <(awk '{ print $2 }' rows)
        read_settings "${aliases[@]}"
        awk '{ sub(/=.*/, "", $2); print $3, $2 }' rows >wanted
        expect_all wanted settings
    done
}

once_flags_of_the_launcher() {
    local flags

    # This node may have no GPU.
    rows_of settings.txt | sed s/nearest/off/ >rows
    awk '{ print $1 "=" $4 }' rows >wanted
    mapfile -t flags < <(awk '{ print $2 "=" $4 }' rows)
    run "$MULTIEP" "${flags[@]}" "--mpi=$ABI" -- printenv
    expect_all wanted out
    expect_out "^LD_PRELOAD=.*/libmultiep-$ABI.so\$"

    run "$MULTIEP" --map tag --mpi "$ABI" --stall-abort --strict --verbose printenv
    expect_out '^MULTIEP_(MAP=tag|(STALL_ABORT|STRICT|VERBOSE)=1)$' 4
}

once_help_and_version() {
    local command

    for command in multiep{,-info,-bench}' '{-h,--help} 'multiep-info '{pin,report}' '{-h,--help}; do
        # shellcheck disable=SC2086
        run "$BUILDDIR"/$command
        expect_out '^[Uu]sage: '
    done
    for command in multiep{,-info,-bench}' --version' multiep{,-bench}' -V'; do
        run "$BUILDDIR/${command% *}" "${command#* }"
        expect_out "^${command% *} [0-9]+\.[0-9]+\.[0-9]+\$"
    done
}

# Each MPI_ name was also exported as PMPI_.
test_symbols_are_exported() {
    [[ -e $RELEASED/symbols-$ABI.txt ]] || skip "no release has had this library"
    cat "$RELEASED"/symbols{,"-$ABI"}.txt | tr ' ' '\n' | sed '/^MPI_/ { p; s/^/P/ }' >wanted
    nm -D --defined-only "$LIBMULTIEP" | awk '{ print $3 }' >exported
    expect_all wanted exported
}

# Today's header must declare each function, and as the released one did.
once_header_keeps_its_declarations() {
    {
        echo '#include "include/multiep.h"'
        grep -oE '\bmultiep_[a-z_]+\(' "$RELEASED/multiep.h" | sed -E 's/(.*)\(/__typeof__(\1) \1;/'
        echo '#undef MULTIEP_H'
        echo '#include "tests/released/multiep.h"'
    } >both.c
    run "$MPICC" -fsyntax-only "-I$SRCDIR" both.c
}

test_program_runs_and_report_keeps_its_keys() {
    needs_multiep
    job --plain MULTIEP_MAP=thread MULTIEP_REPORT=carried.json released/program
    expect_out '^(version [0-9]+\.[0-9]+\.[0-9]+|comm 2 shm none|thread 1 shm none)$' 6
    job --plain MULTIEP_TRANSPORT=host MULTIEP_REPORT=passed.json released/program
    expect_out '^comm -1 host none$' 2
    expect_keys report carried.json passed.json
}

once_saved_report_opens_whole() {
    local report=$RELEASED/report-1.json

    grep -q 'define HAVE_JANSSON' "$BUILDDIR/config.h" || skip "this build has no Jansson"
    run "$INFO" report "$report"
    expect_out 'rank 1 .*MPI_Reduce in late_rank'
    run "$INFO" report "$report" "$report"
    expect_out ' 1\.00x  MPI_Reduce in late_rank$'
    run "$INFO" report "$report" -o page.html
    expect_lines page.html late_rank
    run "$INFO" report "$report" --output copy.json
    # Findings are drawn anew from the figures, and their wording may change.
    expect_values "$report" copy.json 'del(.findings[].text)'
}

# An interface's "megabits" is not listed, since few virtual ones have a speed.
once_check_keeps_its_keys() {
    needs_libfabric
    try MULTIEP_PROVIDER=nonesuch "$INFO" check --json
    expect_status 1
    expect_keys check out
}

once_check_of_a_job_keeps_its_keys() {
    [[ $HOST == "$ABI" ]] || skip "multiep sets no variable for $HOST"
    use_ofi
    job -n 1 --plain "$INFO" --json : -n 1 env MULTIEP_STALL=1 "${JOB_ENV[@]}" "$INFO" --json
    expect_keys check-job out
}

once_check_of_a_nic_keeps_its_keys() {
    needs_namespaces
    use_standin efa
    run "${JOB_ENV[@]}" "$SRCDIR/tests/fake-nic" efa ready "$INFO" --json
    expect_keys check-nic out
}

once_pin_keeps_its_flags_and_keys() {
    grep -q 'define HAVE_HWLOC' "$BUILDDIR/config.h" || skip "this build has no hwloc"
    run "$INFO" pin --ranks 2 --threads 2 --topology 'package:2 core:4 pu:1' --cpus 2-5 \
        --pin compact --gpu off --json
    jq -c '.ranks[] | [.threads, .gpus, .cpus]' out >plan
    expect_lines plan '^\[\[\[2\],\[3\]\],\[\],\[2,3\]\]$|^\[\[\[4\],\[5\]\],\[\],\[4,5\]\]$' 2
    expect_keys pin out
}

# The launcher stands in for the jobs, so that the result must equal the saved one.
once_bench_keeps_its_flags_and_format() {
    needs_bench_worker
    cp "$RELEASED/fake-mpirun" .
    run OMP_PLACES=cores "$BENCH" --tests=rate,allreduce --styles=comm --sizes=8 --layouts=2x2 \
        --baselines=host,processes --runs=2 --seconds=0.5 --timeout=30 --json=bench.json \
        --plot=bench.svg "--mpi=$ABI" ./fake-mpirun '{ranks}' '{threads}'
    expect_lines bench.svg '<circle' 6
    expect_values "$RELEASED/bench-1.json" bench.json 'del(.version, .environment)'
    jq -e '.version and (.environment | index("OMP_PLACES=cores"))' bench.json

    run "$BENCH" --tests=rate,latency,bandwidth,allreduce,alltoall,bcast,all --baselines=all \
        --styles=comm,tag,shared,wild,cold,single,all --sizes=0-64M,4K,4KB,4KiB,1G \
        --layouts=2x1,2x1024 --mpi=openmpi --mpi=mpich --version
}
