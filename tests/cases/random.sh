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

# The two ABIs get different seeds.
long_ten_thousand_seeds() {
    local way ranks first=${RANDOM_FIRST_SEED:-1000}

    [[ $ABI != mpich ]] || ((first += 10000))
    for way in auto single comm tag thread; do
        for ranks in 1 2 3 4; do
            random_programs "$way" "$ranks" "$first" 500
            ((first += 500))
        done
    done
}
