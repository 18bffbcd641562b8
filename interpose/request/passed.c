#include "interpose/request/passed.h"

#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/base/table.h"

static mep_table_t persistent_sends;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

mep_passed_send_t *mep_passed_find_send(MPI_Request request)
{
    return mep_table_get(&persistent_sends, mep_handle_key(request));
}

static void replace(MPI_Request request, mep_passed_send_t *send)
{
    pthread_mutex_lock(&mutex);
    free(mep_passed_find_send(request));
    mep_table_set(&persistent_sends, mep_handle_key(request), send);
    pthread_mutex_unlock(&mutex);
}

void mep_passed_send_init(MPI_Request request)
{
    replace(request, mep_calloc(1, sizeof(mep_passed_send_t)));
}

void mep_passed_free(MPI_Request request)
{
    if (mep_passed_find_send(request))
        replace(request, NULL);
    /* Any request but a persistent one may be active, and only their number is known. */
    if (atomic_fetch_sub(&mep_host_objects.persistent_requests, 1) <= 0) {
        atomic_fetch_add(&mep_host_objects.persistent_requests, 1);
        mep_host_note_endless_work();
    }
}
