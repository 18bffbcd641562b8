#include "interpose/request/passed.h"

#include "lib/base/table.h"

static mep_table_t persistent_sends;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

bool mep_passed_is_persistent_send(MPI_Request request)
{
    return mep_table_get(&persistent_sends, mep_handle_key(request)) != NULL;
}

static void mark(MPI_Request request, bool is_send)
{
    pthread_mutex_lock(&mutex);
    mep_table_set(&persistent_sends, mep_handle_key(request), is_send ? &persistent_sends : NULL);
    pthread_mutex_unlock(&mutex);
}

void mep_passed_send_init(MPI_Request request)
{
    mark(request, true);
}

void mep_passed_start(MPI_Request request)
{
    if (mep_passed_is_persistent_send(request))
        mep_passed_count_send();
}

void mep_passed_free(MPI_Request request)
{
    if (mep_passed_is_persistent_send(request))
        mark(request, false);
}
