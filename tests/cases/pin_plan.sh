# shellcheck shell=bash
# The plan, for machines that need not exist.

# shellcheck source=../pin/topology.sh
source "$SRCDIR/tests/pin/topology.sh"

try_plan() {
    grep -q 'define HAVE_HWLOC' "$BUILDDIR/config.h" || skip "built without hwloc"
    try "$BUILDDIR/multiep-info" pin "$@"
}

# plan_is JQ_FILTER WANTED ARGUMENT...: the filter applies to each rank.
plan_is() {
    try_plan --json "${@:3}"
    expect_status 0
    [[ $(jq -c "[.ranks[] | $1]" out) == "$2" ]] || fail "$1 is $(jq -c "[.ranks[] | $1]" out), not $2"
}

once_properties() {
    unit_test "TRIALS=$((LONG ? 10000 : 500))" pin_plan
}

once_surroundings() {
    unit_test pin_node
}

once_policies() {
    local node=(--topology 'package:2 l3:2 core:2 pu:2(indexes=2*8:1*2)')

    plan_is .threads '[[[0,8],[1,9],[2,10],[3,11]],[[4,12],[5,13],[6,14],[7,15]]]' --ranks 2 "${node[@]}"
    plan_is '.threads[1]' '[[0,1,2,3,8,9,10,11],[4,5,6,7,12,13,14,15]]' --ranks 2 --threads 2 "${node[@]}"
    plan_is '[.threads[][0], .background[0]]' '[[0,1,3],[4,5,7]]' --ranks 2 --threads 2 --pin compact "${node[@]}"
    OMP_PROC_BIND=true plan_is '[.threads[][0]]' '[[0,1],[4,5]]' --ranks 2 --threads 2 "${node[@]}"
    plan_is '[.threads[][0]]' '[[0,2],[4,6]]' --ranks 2 --threads 2 --pin ' Scatter' "${node[@]}"
    plan_is .threads '[[[9],[3]],[[4],[5]]]' --ranks 2 --pin 9,3-5 "${node[@]}"
    plan_is .threads '[[[1],[2,10]],[[12],[7]]]' --ranks 2 --threads 2 --cpus 1,2,7,10,12 "${node[@]}"
    plan_is '.threads[0]' '[[0],[2],[4],[6]]' --ranks 4 --threads 4 "${node[@]}"
    expect_no_err warning
    try_plan --ranks 4 --threads 5 "${node[@]}"
    expect_err 'warning: oversubscribed' 1
    expect_out '^ +0  [23]{2}\.{6}  CPUs 0-1,8-9$'
}

once_hybrid_cores() {
    KINDS='<cpukind cpuset="0x0f" forced_efficiency="0"/><cpukind cpuset="0x30" forced_efficiency="1"/>' \
        machine 6 '' >hybrid.xml
    plan_is .threads '[[[4]],[[5]]]' --ranks 2 --threads 1 --pin compact --topology hybrid.xml
    plan_is .threads '[[[4],[0],[1]],[[5],[2],[3]]]' --ranks 2 --topology hybrid.xml
}

once_gpus_and_nics() {
    local summary='[.cpus, .gpus[0], .nic]'

    machine 2 "$(nvidia 30 && nvidia 40 && ethernet 50 eth0)" \
        "$(nvidia 10 && nvidia 20 && infiniband 60 'mlx&quot;0')" >nvidia.xml
    plan_is "$summary" '[[[0,1],2,"mlx\"0"],[[2,3],0,"mlx\"0"]]' --ranks 2 --gpu nearest --topology nvidia.xml
    plan_is '.note // "" | test("GPU.*wins")' '[true,false]' --ranks 2 --gpu nearest --topology nvidia.xml
    plan_is '[.cpus[0], .gpus[0]]' '[[2,0],[3,1],[0,2],[1,3]]' --ranks 4 --gpu rank --topology nvidia.xml
    CUDA_VISIBLE_DEVICES=1,3 plan_is .gpus '[[3],[3],[1],[1]]' --ranks 4 --gpu nearest --topology nvidia.xml
    plan_is .gpus '[[],[]]' --ranks 2 --topology nvidia.xml

    machine 2 "$(amd 10 1 && infiniband 11 ib0)" "$(amd 20 0 && infiniband 21 ib1)" >amd.xml
    plan_is "$summary" '[[[0,1],1,"ib0"],[[2,3],0,"ib1"]]' --ranks 2 --gpu nearest --topology amd.xml
}

refused() {
    try_plan "${@:2}"
    ((STATUS == 1 || STATUS == 2)) || fail "exit status $STATUS"
    expect_err "^multiep: error: .*$1" 1
}

once_bad_input() {
    machine 2 '' '' >good.xml
    head -c 600 good.xml >cut.xml
    : >empty.xml
    refused 'cut.xml.*damaged' --topology cut.xml
    refused 'empty.xml.*damaged' --topology empty.xml
    refused 'absent.xml.*no file' --topology absent.xml
    refused 'core:x.*neither' --topology core:x
    refused 'more than 8192' --topology 'package:9999 core:9999 pu:9999'
    refused 'CPU 9, .*only 0-3' --topology good.xml --pin 0,9
    refused 'CPU 3, .*given only 0-2' --topology good.xml --pin 0,3 --cpus 0-2
    refused 'MULTIEP_PIN.*3-1.*accepts' --pin 3-1
    refused '--ranks.*1 to 4096' --ranks 0
    refused 'too many' --ranks 4096 --threads 4096
    refused '--threads needs a value' --threads
    refused '--rnaks is not an option' --rnaks 2
}
