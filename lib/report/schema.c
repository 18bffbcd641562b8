#include "lib/report/schema.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

/* clang-format off */
#define MEMBER(type, member) (((type *)0)->member)
#define KIND_OF(value) \
    _Generic(value, int: MEP_FIELD_INT, uint64_t: MEP_FIELD_COUNT, double: MEP_FIELD_REAL, \
             bool: MEP_FIELD_FLAG, char *: MEP_FIELD_TEXT)
#define SCALAR(name, type, member, may_be_missing) \
    {name, KIND_OF(MEMBER(type, member)), offsetof(type, member), sizeof MEMBER(type, member), \
     NULL, may_be_missing}
#define ARRAY(type, member, fields, may_be_missing) \
    {#member, MEP_FIELD_ROWS, offsetof(type, member), sizeof *MEMBER(type, member).of, fields, \
     may_be_missing}
#define OBJECT(name, type, member, fields) \
    {name, MEP_FIELD_OBJECT, offsetof(type, member), 0, fields, false}
#define NAMED(name, type, member) SCALAR(name, type, member, false)
#define FIELD(type, member) NAMED(#member, type, member)
#define ROWS(type, member, fields) ARRAY(type, member, fields, false)

/* For whatever is added to a format that has been released. */
#define ADDED_FIELD(type, member) SCALAR(#member, type, member, true)
#define ADDED_ROWS(type, member, fields) ARRAY(type, member, fields, true)

#define TIMES(type) \
    NAMED("mpi_s", type, times.mpi_s), NAMED("wait_s", type, times.wait_s), \
    NAMED("transfer_s", type, times.transfer_s), NAMED("unsplit_s", type, times.unsplit_s)
#define WAITS(type) OBJECT("waits", type, times, waits)

static const mep_field_t waits[] = {
    NAMED("late_sender_s", mep_times_t, waits[MEP_LATE_SENDER]),
    NAMED("late_receiver_s", mep_times_t, waits[MEP_LATE_RECEIVER]),
    NAMED("early_reduce_s", mep_times_t, waits[MEP_EARLY_REDUCE]),
    NAMED("late_broadcast_s", mep_times_t, waits[MEP_LATE_BROADCAST]),
    NAMED("barrier_s", mep_times_t, waits[MEP_AT_BARRIER]),
    NAMED("all_to_all_s", mep_times_t, waits[MEP_AT_ALL_TO_ALL]),
    {0}};

static const mep_field_t by_transport[] = {
    FIELD(mep_by_transport_t, shm), FIELD(mep_by_transport_t, ofi), FIELD(mep_by_transport_t, host), {0}};

static const mep_field_t endpoint_row[] = {
    FIELD(mep_endpoint_row_t, index), FIELD(mep_endpoint_row_t, shm),
    FIELD(mep_endpoint_row_t, ofi), FIELD(mep_endpoint_row_t, bytes),
    FIELD(mep_endpoint_row_t, shared), FIELD(mep_endpoint_row_t, threads),
    FIELD(mep_endpoint_row_t, any_tag), FIELD(mep_endpoint_row_t, tags_differ), {0}};

static const mep_field_t communicator_row[] = {
    FIELD(mep_communicator_row_t, name), FIELD(mep_communicator_row_t, threads),
    FIELD(mep_communicator_row_t, spread_by), FIELD(mep_communicator_row_t, changes),
    FIELD(mep_communicator_row_t, obstacle), {0}};

static const mep_field_t thread_row[] = {
    FIELD(mep_thread_row_t, thread), FIELD(mep_thread_row_t, tid), FIELD(mep_thread_row_t, calls),
    TIMES(mep_thread_row_t), WAITS(mep_thread_row_t),
    ADDED_FIELD(mep_thread_row_t, brief_wait_s), {0}};

static const mep_field_t call_row[] = {
    FIELD(mep_call_row_t, thread), FIELD(mep_call_row_t, call), FIELD(mep_call_row_t, calls),
    TIMES(mep_call_row_t), ADDED_FIELD(mep_call_row_t, passed_calls),
    ADDED_FIELD(mep_call_row_t, passed_s), {0}};

static const mep_field_t site_row[] = {
    FIELD(mep_site_row_t, call), FIELD(mep_site_row_t, function), FIELD(mep_site_row_t, calls),
    TIMES(mep_site_row_t), FIELD(mep_site_row_t, late_rank), FIELD(mep_site_row_t, late_s),
    FIELD(mep_site_row_t, late_calls), {0}};

#define OF_SITE(name, member) NAMED(name, mep_place_row_t, site.member)

static const mep_field_t place_row[] = {
    FIELD(mep_place_row_t, id), OF_SITE("call", call), OF_SITE("function", function),
    FIELD(mep_place_row_t, source), FIELD(mep_place_row_t, through),
    FIELD(mep_place_row_t, callers), FIELD(mep_place_row_t, file),
    FIELD(mep_place_row_t, build_id), FIELD(mep_place_row_t, offset), OF_SITE("calls", calls),
    OF_SITE("mpi_s", times.mpi_s), OF_SITE("wait_s", times.wait_s),
    OF_SITE("transfer_s", times.transfer_s), OF_SITE("unsplit_s", times.unsplit_s),
    OF_SITE("late_rank", late_rank), OF_SITE("late_s", late_s), OF_SITE("late_calls", late_calls),
    FIELD(mep_place_row_t, before_s), FIELD(mep_place_row_t, after), {0}};

static const mep_field_t slice_row[] = {
    FIELD(mep_slice_row_t, wait_s), FIELD(mep_slice_row_t, transfer_s),
    FIELD(mep_slice_row_t, unsplit_s), {0}};

static const mep_field_t peer_row[] = {
    FIELD(mep_peer_row_t, rank), FIELD(mep_peer_row_t, messages), FIELD(mep_peer_row_t, bytes),
    FIELD(mep_peer_row_t, wait_s), {0}};

static const mep_field_t size_row[] = {
    FIELD(mep_size_row_t, up_to), FIELD(mep_size_row_t, messages), FIELD(mep_size_row_t, bytes),
    {0}};

static const mep_field_t passed_row[] = {
    FIELD(mep_passed_row_t, why), FIELD(mep_passed_row_t, calls),
    FIELD(mep_passed_row_t, messages), FIELD(mep_passed_row_t, bytes),
    ADDED_FIELD(mep_passed_row_t, kind), ADDED_FIELD(mep_passed_row_t, time_s),
    ADDED_FIELD(mep_passed_row_t, mostly), {0}};

static const mep_field_t placement_row[] = {
    FIELD(mep_placement_row_t, tid), FIELD(mep_placement_row_t, name),
    FIELD(mep_placement_row_t, cpus), FIELD(mep_placement_row_t, busy), {0}};

static const mep_field_t rank_row[] = {
    FIELD(mep_rank_row_t, rank), FIELD(mep_rank_row_t, host), FIELD(mep_rank_row_t, elapsed_s),
    FIELD(mep_rank_row_t, compute_s), TIMES(mep_rank_row_t), FIELD(mep_rank_row_t, caused_wait_s),
    WAITS(mep_rank_row_t), FIELD(mep_rank_row_t, clock_offset_s),
    FIELD(mep_rank_row_t, clock_drift_ppm),
    OBJECT("messages", mep_rank_row_t, messages, by_transport),
    OBJECT("bytes", mep_rank_row_t, bytes, by_transport),
    ADDED_FIELD(mep_rank_row_t, lock_waits), ADDED_FIELD(mep_rank_row_t, advice),
    ADDED_FIELD(mep_rank_row_t, passed_s),
    ROWS(mep_rank_row_t, endpoints, endpoint_row),
    ADDED_ROWS(mep_rank_row_t, communicators, communicator_row),
    ROWS(mep_rank_row_t, threads, thread_row),
    ROWS(mep_rank_row_t, calls, call_row), ROWS(mep_rank_row_t, sites, site_row),
    ADDED_ROWS(mep_rank_row_t, places, place_row), ADDED_ROWS(mep_rank_row_t, timeline, slice_row),
    ROWS(mep_rank_row_t, peers, peer_row), ROWS(mep_rank_row_t, sizes, size_row),
    ROWS(mep_rank_row_t, passed, passed_row), ROWS(mep_rank_row_t, placement, placement_row), {0}};

static const mep_field_t finding[] = {
    FIELD(mep_finding_t, kind), FIELD(mep_finding_t, rank), FIELD(mep_finding_t, text), {0}};

const mep_field_t mep_report_fields[] = {
    FIELD(mep_report_t, format), FIELD(mep_report_t, version), FIELD(mep_report_t, program),
    FIELD(mep_report_t, mpi), FIELD(mep_report_t, map), FIELD(mep_report_t, provider),
    FIELD(mep_report_t, partial), FIELD(mep_report_t, size), FIELD(mep_report_t, endpoints_used),
    OBJECT("messages", mep_report_t, messages, by_transport), OBJECT("bytes", mep_report_t, bytes, by_transport),
    FIELD(mep_report_t, elapsed_s), FIELD(mep_report_t, compute_s), TIMES(mep_report_t),
    ADDED_FIELD(mep_report_t, passed_s), ADDED_FIELD(mep_report_t, transfer_share),
    ADDED_FIELD(mep_report_t, transport_bound), ADDED_FIELD(mep_report_t, balance_bound),
    WAITS(mep_report_t), ROWS(mep_report_t, findings, finding),
    ROWS(mep_report_t, ranks, rank_row), {0}};
/* clang-format on */

mep_any_rows_t mep_field_rows(const mep_field_t *field, const void *record)
{
    mep_any_rows_t rows = {0};

    if (field->kind == MEP_FIELD_ROWS)
        memcpy(&rows, (const char *)record + field->offset, sizeof rows);
    return rows;
}

static void set_rows(const mep_field_t *field, void *record, mep_any_rows_t rows)
{
    if (field->kind == MEP_FIELD_ROWS)
        memcpy((char *)record + field->offset, &rows, sizeof rows);
}

void *mep_field_add_row(const mep_field_t *field, void *record)
{
    mep_any_rows_t rows = mep_field_rows(field, record);
    char *grown = mep_rows_grow(rows.of, rows.count, field->size);

    set_rows(field, record, (mep_any_rows_t){grown, rows.count + 1});
    return grown + rows.count * field->size;
}

void *mep_rank_pack(const mep_rank_row_t *rank, size_t *bytes)
{
    *bytes = sizeof *rank;
    for (const mep_field_t *field = rank_row; field->name; field++)
        *bytes += mep_field_rows(field, rank).count * field->size;
    *bytes = mep_align_up(*bytes, sizeof(uint64_t));

    char *block = mep_calloc(*bytes, 1), *end = mempcpy(block, rank, sizeof *rank);
    for (const mep_field_t *field = rank_row; field->name; field++) {
        mep_any_rows_t rows = mep_field_rows(field, rank);

        if (rows.count)
            end = mempcpy(end, rows.of, rows.count * field->size);
    }
    return block;
}

void mep_rank_unpack(mep_rank_row_t *rank, const void *block)
{
    const char *next = (const char *)block + sizeof *rank;

    memcpy(rank, block, sizeof *rank);
    for (const mep_field_t *field = rank_row; field->name; field++) {
        size_t count = mep_field_rows(field, rank).count;

        set_rows(field, rank, (mep_any_rows_t){0});
        for (; count; count--, next += field->size)
            memcpy(mep_field_add_row(field, rank), next, field->size);
    }
}

static void clear(const mep_field_t *fields, void *record)
{
    for (const mep_field_t *field = fields; field->name; field++) {
        mep_any_rows_t rows = mep_field_rows(field, record);

        for (size_t i = 0; i < rows.count; i++)
            clear(field->fields, rows.of + i * field->size);
        free(rows.of);
        set_rows(field, record, (mep_any_rows_t){0});
    }
}

void mep_rank_clear(mep_rank_row_t *rank)
{
    clear(rank_row, rank);
}

void mep_report_clear(mep_report_t *report)
{
    clear(mep_report_fields, report);
}
