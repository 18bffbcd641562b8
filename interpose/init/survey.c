#include "interpose/init/survey.h"

#include <stdlib.h>
#include <unistd.h>

#include "interpose/abi/host.h"
#include "lib/sys/loaded.h"
#include "lib/sys/words.h"

/* Room for an MPI library whose statuses are larger than mpi.h said. */
typedef struct {
    MPI_Status status;
    char guard[64];
} guarded_status_t;

static bool host_writes_statuses_as_expected(void)
{
    enum { TAG = 7 };
    static const guarded_status_t blank;
    guarded_status_t got = blank;
    char out[3] = "ab", in[8];

    HOST(Sendrecv)
    (out, sizeof out, MPI_BYTE, 0, TAG, in, sizeof in, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG,
     MPI_COMM_SELF, &got.status);
    return got.status.MPI_SOURCE == 0 && got.status.MPI_TAG == TAG &&
           memcmp(got.guard, blank.guard, sizeof got.guard) == 0;
}

static bool host_reads_status(size_t bytes, bool cancelled)
{
    guarded_status_t ours = {0};
    MPI_Count count = -1;
    int flag = -1;

    mep_status_set_bytes(&ours.status, bytes, cancelled);
    HOST(Get_elements_x)(&ours.status, MPI_BYTE, &count);
    HOST(Test_cancelled)(&ours.status, &flag);
    return (size_t)count == bytes && flag == cancelled;
}

static bool host_requests_are_as_expected(void)
{
    MPI_Request request;
    char byte;

    HOST(Recv_init)(&byte, 1, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request);
    bool accepted = mep_abi_accepts_request(request);
    HOST(Request_free)(&request);
    return accepted;
}

const char *mep_survey_self_check(void)
{
    if (!MEP_ABI_LARGE_COUNTS && mep_host_symbol("PMPI_Send_c"))
        return "it has large-count calls, which the mpi.h of this build lacked";
    mep_abi_learn_status();
    if (!host_writes_statuses_as_expected() || !host_reads_status(((size_t)5 << 32) + 3, false) ||
        !host_reads_status(0, true))
        return "its MPI_Status has another layout";
    if (!host_requests_are_as_expected())
        return "its requests have another form";
    return NULL;
}

static bool host_answers_yes(const char *question)
{
    int (*ask)(void);
    void *symbol = mep_host_symbol(question);

    memcpy(&ask, &symbol, sizeof ask);
    return symbol && ask() != 0;
}

static bool is_turned_on(const char *variable)
{
    const char *value = getenv(variable);

    return value && strtol(value, NULL, 10) > 0;
}

static bool is_among(const mep_loaded_t *object, void *names)
{
    const char *slash = strrchr(object->path, '/'), *file = slash ? slash + 1 : object->path;

    return mep_words_contain(names, mep_words("%.*s", (int)strcspn(file, "."), file).text);
}

/* `names` are of libraries, without their suffixes. */
static bool any_is_loaded(const char *names)
{
    return mep_loaded_visit(is_among, (void *)names);
}

static bool has_level_zero(void)
{
    return any_is_loaded("libze_loader,libuct_ze") || host_answers_yes("MPIX_Query_ze_support");
}

static bool host_is_gpu_aware(void)
{
    static const char *const questions[] = {"MPIX_Query_cuda_support", "MPIX_Query_hip_support",
                                            "MPIX_Query_rocm_support"};
    /* Intel MPI, Cray MPICH and MVAPICH */
    static const char *const switches[] = {"I_MPI_OFFLOAD", "MPICH_GPU_SUPPORT_ENABLED",
                                           "MV2_USE_CUDA", "MV2_USE_ROCM", "MVP_USE_CUDA"};
    /* The answers leave out what UCX can do, whose modules may also be built in. Not every MPI
     * library that takes Level Zero's pointers can be asked, and none through the standard ABI. */
    bool aware = any_is_loaded("libuct_cuda,libuct_rocm") || has_level_zero() ||
                 (any_is_loaded("libucp,libmpi_abi") &&
                  any_is_loaded("libcuda,libcudart,libamdhip64,libhsa-runtime64"));

    for (size_t i = 0; i < MEP_COUNT_OF(questions); i++)
        aware = aware || host_answers_yes(questions[i]);
    for (size_t i = 0; i < MEP_COUNT_OF(switches); i++)
        aware = aware || is_turned_on(switches[i]);
    return aware;
}

static bool has_gpu(void)
{
    /* NVIDIA, AMD, and any GPU under WSL. Intel's are in /dev/dri, beside mere displays. */
    static const char *const devices[] = {"/dev/nvidiactl", "/dev/nvidia0", "/dev/kfd", "/dev/dxg"};

    for (size_t i = 0; i < MEP_COUNT_OF(devices); i++)
        if (access(devices[i], F_OK) == 0)
            return true;
    return access("/dev/dri", F_OK) == 0 &&
           (is_turned_on("I_MPI_OFFLOAD") || is_turned_on("MPICH_GPU_SUPPORT_ENABLED") ||
            has_level_zero());
}

bool mep_survey_gpu_buffers(void)
{
    return has_gpu() && host_is_gpu_aware();
}

const char *mep_survey_host_name(void)
{
    /* MPICH's limit, which is the larger one. */
    static char text[8192];
    _Static_assert(MPI_MAX_LIBRARY_VERSION_STRING <= sizeof text, "the version must fit");
    int length;

    HOST(Get_library_version)(text, &length);
    text[strcspn(text, ",\n")] = '\0';
    for (char *tab; (tab = strchr(text, '\t'));)
        *tab = ' ';
    return text;
}
