# shellcheck shell=bash
# Random legal programs give the same digests with and without multiep.

test_default_mapping() {
    random_programs auto 1 0 100
    random_programs auto 2 100 200
    random_programs auto 3 300 100
    expect_report '.endpoints_used > 1'
}

test_one_thread() {
    random_programs single 4 400 100
}

test_threads_share_one_endpoint() {
    random_programs comm 2 500 150 MULTIEP_ENDPOINTS=1
    expect_report '.endpoints_used == 1'
}

test_tag_mapping() {
    random_programs tag 4 700 100
    expect_report '.map == "tag"'
}

test_thread_mapping() {
    random_programs thread 3 800 100
    expect_report '.map == "thread"'
}

test_rules_change_at_random() {
    random_programs auto 1 20000 40 MULTIEP_CHURN=4
    random_programs auto 3 20100 60 MULTIEP_CHURN=32
    random_programs single 2 20200 40 MULTIEP_CHURN=8 MULTIEP_ENDPOINTS=3
    random_programs tag 2 20300 40 MULTIEP_CHURN=8
}

test_rules_change_on_two_hosts() {
    use_tcp_between_hosts
    random_programs auto 4 20400 40 MULTIEP_CHURN=32
}

# changing_rules FIRST_SEED SEEDS_PER_JOB RANKS...
# shellcheck disable=SC2034
changing_rules() {
    local first count ranks churn RANDOM_ONCE=1

    first=$(first_long_seed "$1") count=$(long_seeds "$2")
    for ranks in "${@:3}"; do
        for churn in 4 16 64 256; do
            random_programs auto "$ranks" "$first" "$count" "MULTIEP_CHURN=$((churn * ranks))"
            ((first += count))
        done
    done
}

long_changing_rules_in_a_node() {
    changing_rules 100000 1250 1 2 3 4
}

long_changing_rules_on_two_hosts() {
    use_tcp_between_hosts
    changing_rules 120000 2500 4
}

long_ten_thousand_seeds() {
    local first count way ranks

    first=$(first_long_seed 0) count=$(long_seeds 500)
    for way in auto single comm tag thread; do
        for ranks in 1 2 3 4; do
            random_programs "$way" "$ranks" "$first" "$count"
            ((first += count))
        done
    done
}
