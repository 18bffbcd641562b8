/* The transport of a build without libfabric's headers: no provider is ever found. */
#include "lib/transport/ofi/ofi.h"

#define REASON "this multiep was built without libfabric; install its headers and build again"

void mep_provider_tune(const char *name, int ranks)
{
    (void)name;
    (void)ranks;
}

void mep_provider_spare_hooks(void)
{
}

bool mep_provider_would_break_hooks(void)
{
    return false;
}

bool mep_provider_is_loaded(void)
{
    return false;
}

const char *mep_provider_load(const char *mpi_libdir)
{
    (void)mpi_libdir;
    return REASON;
}

mep_words_t mep_provider_version(void)
{
    return mep_words("none");
}

mep_words_t mep_provider_names(void)
{
    return (mep_words_t){""};
}

mep_provider_t mep_provider_query(const char *name, bool remote)
{
    (void)name;
    (void)remote;
    return (mep_provider_t){.refusal = {REASON}};
}

void mep_provider_drop(mep_provider_t *provider, size_t entry)
{
    (void)provider;
    (void)entry;
}

void mep_provider_free(mep_provider_t *provider)
{
    (void)provider;
}

mep_ofi_result_t mep_ofi_start(const mep_ofi_request_t *request)
{
    mep_ofi_result_t result = {.outcome = MEP_OUTCOME_WARNING, .endpoints = request->endpoints};

    if (request->bootstrap->rank == 0)
        result.reason = mep_words(REASON);
    return result;
}

void mep_ofi_leave(mep_ofi_t *ofi)
{
    (void)ofi;
}

void mep_ofi_close(mep_ofi_t *ofi)
{
    (void)ofi;
}
