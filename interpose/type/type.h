/* What we know of datatypes. Each is decoded on first use, and forgotten when the MPI library frees
 * it. */
#ifndef MEP_INTERPOSE_TYPE_H
#define MEP_INTERPOSE_TYPE_H

#include "interpose/abi/host.h"
#include "lib/base/table.h"

typedef struct {
    size_t plain_bytes; /* its size if an array of it is plain bytes at the buffer; else 0 */
    mep_layout_t *layout;
    atomic_bool watched; /* it has our attribute */
} mep_type_t;

extern MEP_HIDDEN mep_table_t mep_type_table;

void mep_types_open(void);
void mep_types_close(void);

int mep_type_free(MPI_Datatype *handle);

/* NULL unless the type has been used before. */
MEP_INLINE const mep_type_t *mep_type_find(MPI_Datatype handle)
{
    return mep_table_get(&mep_type_table, mep_handle_key(handle));
}

int mep_type_buffer_slow(const void *buf, MPI_Count count, MPI_Datatype handle, MPI_Comm comm,
                         mep_buffer_t *buffer);

/* True if the arguments are good, and describe plain bytes of a type that has been used before. */
MEP_INLINE bool mep_type_is_plain(const void *buf, MPI_Count count, MPI_Datatype handle,
                                  size_t *bytes)
{
    const mep_type_t *type = mep_type_find(handle);

    if (MEP_UNLIKELY(!type || !type->plain_bytes || count < 0 || (!buf && count)))
        return false;
    *bytes = (size_t)count * type->plain_bytes;
    return true;
}

/* Describes a message's buffer. If the arguments are bad, the MPI library raises its error on
 * `comm`. */
MEP_INLINE int mep_type_buffer(const void *buf, MPI_Count count, MPI_Datatype handle, MPI_Comm comm,
                               mep_buffer_t *buffer)
{
    size_t bytes;

    if (!mep_type_is_plain(buf, count, handle, &bytes))
        return mep_type_buffer_slow(buf, count, handle, comm, buffer);
    *buffer = (mep_buffer_t){(char *)buf, bytes, NULL};
    return MPI_SUCCESS;
}

#endif
