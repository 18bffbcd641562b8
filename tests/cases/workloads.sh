# shellcheck shell=bash
# The workload examples, which compare their answers with a serial run.

# Spinning OpenMP threads would starve each other on a small machine.
WORKLOAD_THREADS=(OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive MULTIEP_PIN=off)

expect_workload() {
    expect_out '^matches the serial run$' 1
    expect_out '^compute [0-9.]+ s, communication [0-9.]+ s$' 1
}

# preloaded_and_linked NAME ARGUMENT...: on two ranks and on three.
preloaded_and_linked() {
    use_report
    needs_multiep
    carried_job "${WORKLOAD_THREADS[@]}" "examples/$1" "${@:2}"
    expect_workload
    expect_report '.endpoints_used >= 2'
    carried_job -n 3 --plain "${WORKLOAD_THREADS[@]}" "examples/$1-linked" "${@:2}"
    expect_workload
    expect_report '.endpoints_used >= 2'
}

test_feature_gather() {
    preloaded_and_linked feature_gather 41 300 7
}

test_halo_exchange() {
    preloaded_and_linked halo_exchange 11 25
    expect_out '^thread 1 reaches rank 2 by shm, on endpoint 1$'
    carried_job -n 4 "${WORKLOAD_THREADS[@]}" examples/halo_exchange 9 10
    expect_workload
}

test_histogram_boosting() {
    preloaded_and_linked histogram_boosting --trees 2 --rows 5000
    expect_out 'accuracy 0\.[89]'
}

# The label is 1 where the second column exceeds the third; one value is missing.
write_table() {
    awk 'BEGIN {
        for (i = 1; i <= 60; i++) {
            a = i * 37 % 101 / 8 - 5; b = i * 53 % 97 / 8 - 5
            printf "%d,%s,%s,%s\n", (a > b), a, b, i == 9 ? "" : i % 7
        } }' >plain.csv
}

boost_on() {
    try_job -n 1 OMP_NUM_THREADS=1 examples/histogram_boosting --trees 3 "$@"
}

expect_same_model() {
    boost_on "$@"
    expect_status 0
    expect_out 'on 60 rows with 3 features'
    grep -qxF "$(cat model)" out || fail "$* gives another model"
}

once_csv_as_people_save_it() {
    write_table
    boost_on plain.csv
    expect_workload
    grep 'training loss' out >model

    { printf '\xef\xbb\xbf' && sed 's/$/\r/' plain.csv; } >excel.csv
    { printf 'Run 7\n\n"signal";"p;t";eta;jets\n' && tr ',.' ';,' <plain.csv && echo ';;;'; } >de.csv
    { echo '# y a b c' && sed 's/,$/,nan/; s/,/   /g; s/^/ /' plain.csv; } >numpy.txt
    { echo ,y,a,b,c && awk '{ print NR - 1 "," $0 }' plain.csv; } |
        sed 's/,/\t/g' | tr '\n' '\r' >pandas.tsv
    { echo '"y","a","b","c"' && awk '{ print "\"" NR "\"," $0 }' plain.csv; } | sed 's/,$/,NA/' >r.csv
    sed 's/$/,/' plain.csv >trailing.csv
    for file in excel.csv trailing.csv de.csv numpy.txt pandas.tsv r.csv; do
        expect_same_model "$file"
    done
    { echo a,b,c,Class && sed -E 's/^(.),(.*)/\2,\1/' plain.csv; } >last.csv
    expect_same_model last.csv
    expect_same_model --label 4 last.csv
}

# expect_refusal SED_SCRIPT MESSAGE
expect_refusal() {
    sed -E "$1" plain.csv >bad.csv
    boost_on bad.csv
    expect_failure
    expect_lines err "bad.csv: $2"
}

once_csv_in_doubt_is_refused() {
    write_table
    expect_refusal '1s/.$/12kg/' 'line 1: "12kg" in column 4 is not a plain number'
    expect_refusal '30s/$/,1/' 'line 30: there are 5 fields, but the table has 4 columns'
    expect_refusal '30s/.$/"1,234"/' 'line 30: the comma in "1,234" may group thousands'
    expect_refusal '30s/^./7/' 'line 30: the label in column 1 is 7.*--label'
    expect_refusal '30s/^/"/' 'line 30: a quote is not closed'
    expect_refusal 's/,/\x00/' 'line 1: this is not plain text'
    expect_refusal '1i a,b,c,label\nyes/no,years,m,class id' 'line 3: two lines .* could be the header'
    expect_refusal '1i a,b,c,label\n,years,,' 'line 3: two lines .* could be the header'
    expect_refusal 's/,/ /g; 1i a b c label\ny/n kg m id' 'line 3: two lines .* could be the header'
    expect_refusal 'd' 'line 1: the file ends without a row'
}
