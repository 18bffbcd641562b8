#include "interpose/type/type.h"

#include <stdlib.h>

#include "interpose/process/job.h"
#include "interpose/type/contents.h"
#include "lib/base/memory.h"

mep_table_t mep_type_table;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* An attribute tells us when the MPI library has really freed a type, since its handle may have
 * owners in several threads. It costs more than the type does, so it is set only once one lets go.
 */
static int attribute_key;

static void destroy(mep_type_t *type)
{
    mep_layout_release(type->layout);
    free(type);
}

static void forget(MPI_Datatype handle)
{
    mep_type_t *type = mep_table_get(&mep_type_table, mep_handle_key(handle));

    if (!type)
        return;
    pthread_mutex_lock(&mutex);
    mep_table_set(&mep_type_table, mep_handle_key(handle), NULL);
    pthread_mutex_unlock(&mutex);
    destroy(type);
}

static int on_delete(MPI_Datatype handle, int key, void *value, void *extra)
{
    (void)key, (void)value, (void)extra;
    forget(handle);
    return MPI_SUCCESS;
}

static int copy_nothing(MPI_Datatype type, int key, void *extra, void *value, void *copy, int *flag)
{
    (void)type, (void)key, (void)extra, (void)value, (void)copy;
    *flag = 0;
    return MPI_SUCCESS;
}

static const mep_type_t *learn(MPI_Datatype handle);

/* Only predefined parts are learnt, since the MPI library may make the others anew for each
 * request. */
static mep_layout_t *find_part(MPI_Datatype handle)
{
    const mep_type_t *type = mep_type_find(handle);

    if (!type) {
        mep_contents_t contents = mep_contents_envelope(handle);

        type = mep_contents_is_predefined(&contents) ? learn(handle) : NULL;
    }
    return type ? type->layout : NULL;
}

static const mep_type_t *learn(MPI_Datatype handle)
{
    mep_layout_t *layout = mep_type_decode(handle, find_part);
    mep_buffer_t pair = mep_layout_buffer(layout, NULL, 2);
    size_t plain_bytes = !pair.layout && !pair.base ? layout->bytes : 0;
    /* The fast path reads those of plain types, and nothing that is written may lie beside them. */
    mep_type_t *type = plain_bytes ? mep_calloc_isolated(sizeof *type) : mep_malloc(sizeof *type);

    *type = (mep_type_t){plain_bytes, layout, false};
    pthread_mutex_lock(&mutex);
    const mep_type_t *rival = mep_type_find(handle);
    if (!rival)
        mep_table_set(&mep_type_table, mep_handle_key(handle), type);
    pthread_mutex_unlock(&mutex);
    if (rival) {
        destroy(type);
        return rival;
    }
    return type;
}

/* Another owner would have the type decoded again. So may a callback of the program's. */
static int free_without_threads(MPI_Datatype *handle)
{
    MPI_Datatype freed = *handle;

    forget(freed);
    int error = HOST(Type_free)(handle);
    forget(freed);
    return error;
}

int mep_type_free(MPI_Datatype *handle)
{
    mep_type_t *type = handle ? mep_table_get(&mep_type_table, mep_handle_key(*handle)) : NULL;

    if (type && !mep_job.threaded)
        return free_without_threads(handle);
    if (type && attribute_key != MPI_KEYVAL_INVALID && !atomic_exchange(&type->watched, true))
        HOST(Type_set_attr)(*handle, attribute_key, type);
    return MEP_PASS;
}

void mep_types_open(void)
{
    HOST(Type_create_keyval)(copy_nothing, on_delete, &attribute_key, NULL);
    /* An empty message teaches us no type, and these are the usual ones for it. */
    learn(MPI_BYTE);
    learn(MPI_INT);
}

void mep_types_close(void)
{
    HOST(Type_free_keyval)(&attribute_key);
}

/* A send to nobody makes the MPI library check the arguments, with its own error codes and
 * words. */
static int have_host_check(const void *buf, MPI_Count count, MPI_Datatype handle, MPI_Comm comm)
{
    return HOST(Send)(buf, (int)MEP_MAX(MEP_MIN(count, 1), -1), handle, MPI_PROC_NULL, 0, comm);
}

int mep_type_buffer_slow(const void *buf, MPI_Count count, MPI_Datatype handle, MPI_Comm comm,
                         mep_buffer_t *buffer)
{
    const mep_type_t *type = mep_type_find(handle);
    int error = type && count >= 0 ? MPI_SUCCESS : have_host_check(buf, count, handle, comm);

    *buffer = (mep_buffer_t){0};
    /* An MPI library may not have looked at the type of an empty message. */
    if (error != MPI_SUCCESS || count == 0)
        return error;
    if (count < 0)
        return mep_raise(comm, MPI_ERR_COUNT);
    *buffer = mep_layout_buffer((type ? type : learn(handle))->layout, buf, (size_t)count);
    if (buffer->bytes && !buffer->base && !buffer->layout)
        return mep_raise(comm, MPI_ERR_BUFFER);
    return MPI_SUCCESS;
}
