#include "tools/bench/worker/steps.h"

#include <string.h>

enum { WIDEST_WINDOW = 256, LARGE_WINDOW = 8, WORD = sizeof(uint64_t) };
enum { LARGE_BYTES = 16 << 10, MOST_WINDOW_BYTES = 32 << 20 };

static int window_for(int bytes)
{
    if (bytes < LARGE_BYTES)
        return WIDEST_WINDOW;

    int fitting = MOST_WINDOW_BYTES / bytes;
    return fitting > LARGE_WINDOW ? LARGE_WINDOW : fitting ? fitting : 1;
}

static char *message_at(const mep_bench_thread_t *self, char *buffer, int index)
{
    return buffer + (size_t)index * (size_t)self->bytes;
}

/* Differs with the step, the thread, the sender and the message, even in its lowest byte. Where
 * any thread may get it, only the sender is known. */
static uint64_t pattern_of(const mep_bench_thread_t *self, int sender, int index)
{
    if (self->is_anonymous)
        return (uint64_t)sender + 2;
    return self->step * 0x9e3779b97f4a7c15U + (uint64_t)self->thread * 0x100000000001fU +
           (uint64_t)sender * 0x100000065U + (uint64_t)index * 0x10003U;
}

static inline void put_word(char *message, int index, uint64_t pattern)
{
    pattern += (uint64_t)index;
    memcpy(message + (size_t)index * WORD, &pattern, WORD);
}

static inline uint64_t word_error(const char *message, int index, uint64_t pattern)
{
    uint64_t word;

    memcpy(&word, message + (size_t)index * WORD, WORD);
    return word ^ (pattern + (uint64_t)index);
}

static inline void write_payload(const mep_bench_thread_t *self, char *message, uint64_t pattern)
{
    int bytes = self->bytes, words = bytes / WORD;

    if (self->full_payload) {
#pragma omp simd
        for (int i = 0; i < words; i++)
            put_word(message, i, pattern);
    } else if (words) {
        put_word(message, 0, pattern);
        put_word(message, words - 1, pattern);
    }
    for (int i = words * WORD; i < bytes; i++)
        message[i] = (char)(pattern + (uint64_t)i);
}

void mep_worker_fail_on_payload(const mep_bench_thread_t *self)
{
    mep_worker_fail("thread %d of rank %d got a wrong payload of %d bytes", self->thread,
                    self->rank, self->bytes);
}

static inline void check_payload(const mep_bench_thread_t *self, const char *message,
                                 uint64_t pattern)
{
    int bytes = self->bytes, words = bytes / WORD;
    uint64_t error = 0;

    if (self->full_payload) {
#pragma omp simd reduction(| : error)
        for (int i = 0; i < words; i++)
            error |= word_error(message, i, pattern);
    } else if (words) {
        error = word_error(message, 0, pattern) | word_error(message, words - 1, pattern);
    }
    for (int i = words * WORD; i < bytes; i++)
        error |= message[i] != (char)(pattern + (uint64_t)i);
    if (error)
        mep_worker_fail_on_payload(self);
}

/* A window of messages, then an acknowledgement. A lone rank sends to itself. */
static void stream(mep_bench_thread_t *self)
{
    MPI_Request requests[2 * WIDEST_WINDOW];
    bool sends = self->rank <= self->peer, receives = self->rank >= self->peer;
    int window = window_for(self->bytes), count = 0;

    for (int i = 0; receives && i < window; i++)
        self->mpi.Irecv(message_at(self, self->in, i), self->bytes, MPI_BYTE, self->source,
                        self->recv_tag, self->comm, &requests[count++]);
    for (int i = 0; sends && i < window; i++) {
        char *message = message_at(self, self->out, i);

        write_payload(self, message, pattern_of(self, self->rank, i));
        self->mpi.Isend(message, self->bytes, MPI_BYTE, self->peer, self->tag, self->comm,
                        &requests[count++]);
    }
    self->mpi.Waitall(count, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; receives && i < window; i++) {
        char *message = message_at(self, self->in, i);

        check_payload(self, message, pattern_of(self, self->peer, i));
        if (self->is_anonymous && self->bytes)
            *message = (char)~*message; /* or it would pass for the next one */
    }
    if (!sends)
        self->mpi.Send(NULL, 0, MPI_BYTE, self->peer, self->tag, self->acks);
    if (!receives)
        self->mpi.Recv(NULL, 0, MPI_BYTE, self->source, self->recv_tag, self->acks,
                       MPI_STATUS_IGNORE);
}

static void send_one(const mep_bench_thread_t *self)
{
    write_payload(self, self->out, pattern_of(self, self->rank, 0));
    self->mpi.Send(self->out, self->bytes, MPI_BYTE, self->peer, self->tag, self->comm);
}

static void ping_pong(mep_bench_thread_t *self)
{
    if (self->rank < self->peer)
        send_one(self);
    self->mpi.Recv(self->in, self->bytes, MPI_BYTE, self->source, self->recv_tag, self->comm,
                   MPI_STATUS_IGNORE);
    check_payload(self, self->in, pattern_of(self, self->peer, 0));
    if (self->rank > self->peer)
        send_one(self);
}

/* Uses whole numbers, whose sum is exact in any order. */
static void allreduce(mep_bench_thread_t *self)
{
    double *out = (double *)(void *)self->out, *in = (double *)(void *)self->in;
    int count = self->bytes / (int)sizeof(double);
    int stride = self->full_payload || count < 2 ? 1 : count - 1;
    double base = (double)(pattern_of(self, 0, 0) % 65536), ranks = self->size;
    bool wrong = false;

    for (int i = 0; i < count; i += stride)
        out[i] = base + self->rank + i;
    self->mpi.Allreduce(out, in, count, MPI_DOUBLE, MPI_SUM, self->comm);
    for (int i = 0; i < count; i += stride)
        wrong |= in[i] != ranks * (base + (ranks - 1) / 2 + i);
    if (wrong)
        mep_worker_fail_on_payload(self);
}

static void alltoall(mep_bench_thread_t *self)
{
    for (int rank = 0; rank < self->size; rank++)
        write_payload(self, message_at(self, self->out, rank), pattern_of(self, self->rank, rank));
    self->mpi.Alltoall(self->out, self->bytes, MPI_BYTE, self->in, self->bytes, MPI_BYTE,
                       self->comm);
    for (int rank = 0; rank < self->size; rank++)
        check_payload(self, message_at(self, self->in, rank), pattern_of(self, rank, self->rank));
}

/* The root rotates, or else it would run ahead and the figure would be a rate. */
static void bcast(mep_bench_thread_t *self)
{
    int root = (int)(self->step % (uint64_t)self->size);
    bool is_root = root == self->rank;

    if (is_root)
        write_payload(self, self->out, pattern_of(self, root, 0));
    self->mpi.Bcast(is_root ? self->out : self->in, self->bytes, MPI_BYTE, root, self->comm);
    if (!is_root)
        check_payload(self, self->in, pattern_of(self, root, 0));
}

mep_steps_t mep_steps_of(mep_test_t test)
{
    static mep_step_fn *const steps[] = {
        [MEP_TEST_RATE] = stream,       [MEP_TEST_LATENCY] = ping_pong,
        [MEP_TEST_BANDWIDTH] = stream,  [MEP_TEST_ALLREDUCE] = allreduce,
        [MEP_TEST_ALLTOALL] = alltoall, [MEP_TEST_BCAST] = bcast};

    return mep_test_is_shape(test) ? mep_shape_of(test) : (mep_steps_t){.step = steps[test]};
}

int mep_step_messages(mep_test_t test, int bytes, int ranks)
{
    if (mep_test_is_stream(test))
        return window_for(bytes);
    if (test == MEP_TEST_ALLTOALL || test == MEP_TEST_TRANSPOSE)
        return ranks;
    return test == MEP_TEST_PARTITIONED ? MEP_PARTITIONS : test == MEP_TEST_NEW_TYPE ? 2 : 1;
}
