#include "lib/sys/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static mep_words_t changes;

static const char *value_of(const char *variable)
{
    const char *value = getenv(variable);

    return value ? value : "";
}

void mep_environment_default(const char *name, const char *value)
{
    if (!*value_of(name) && setenv(name, value, 1) == 0)
        mep_words_add(&changes, " ", "%s=%s", name, value);
}

const char *mep_environment_changes(void)
{
    return changes.text;
}

/* Lines are "NAME = VALUE", or in Open MPI's tuning files "--mca NAME VALUE". */
static bool file_sets(const char *path, const char *name)
{
    FILE *file = fopen(path, "re");
    bool found = false;

    if (!file)
        return false;
    for (mep_words_t line; !found && fgets(line.text, sizeof line.text, file);) {
        char *rest = NULL;

        line.text[strcspn(line.text, "#")] = '\0';
        for (char *word = strtok_r(line.text, " \t=\n", &rest); word && !found;
             word = strtok_r(NULL, " \t=\n", &rest))
            found = strcmp(word, name) == 0;
    }
    fclose(file);
    return found;
}

/* `files` is separated by commas or colons. */
static bool any_sets(mep_words_t files, const char *name, mep_words_t *source)
{
    char *rest = NULL;

    for (char *path = strtok_r(files.text, ",:", &rest); path; path = strtok_r(NULL, ",:", &rest))
        if (file_sets(path, name)) {
            *source = mep_words("%s", path);
            return true;
        }
    return false;
}

mep_words_t mep_environment_openmpi_source(const char *libdir, const char *parameter)
{
    const mep_words_t files[] = {
        mep_words("%s", value_of("OMPI_MCA_mca_base_param_files")),
        mep_words("%s", value_of("OMPI_MCA_mca_param_files")),
        mep_words("%s", value_of("OMPI_MCA_mca_base_param_file_prefix")),
        mep_words("%s", value_of("OMPI_MCA_mca_base_envar_file_prefix")),
        mep_words("%s/.openmpi/mca-params.conf", value_of("HOME")),
        mep_words("%s/openmpi-mca-params.conf", value_of("OPAL_SYSCONFDIR")),
        mep_words("%s/etc/openmpi-mca-params.conf", value_of("OPAL_PREFIX")),
        mep_words("%s/../etc/openmpi-mca-params.conf", libdir),
        mep_words("%s/../etc/openmpi-mca-params-override.conf", libdir),
    };
    /* Where distributions keep it: Debian, then Red Hat. */
    const mep_words_t packaged = mep_words("/etc/openmpi/openmpi-mca-params.conf,"
                                           "/etc/openmpi-x86_64/openmpi-mca-params.conf,"
                                           "/etc/openmpi-aarch64/openmpi-mca-params.conf");
    mep_words_t source = {""};

    if (getenv(mep_words("OMPI_MCA_%s", parameter).text))
        return mep_words("the environment");
    for (size_t i = 0; i < MEP_COUNT_OF(files); i++)
        if (any_sets(files[i], parameter, &source))
            return source;
    if (strncmp(libdir, "/usr/lib", strlen("/usr/lib")) == 0 ||
        strncmp(libdir, "/lib", strlen("/lib")) == 0)
        any_sets(packaged, parameter, &source);
    return source;
}

mep_words_t mep_environment_ucx_source(const char *libdir, const char *variable)
{
    mep_words_t source = {""};

    if (getenv(variable))
        return mep_words("the environment");
    any_sets(mep_words("ucx.conf,%s/ucx.conf,%s/ucx.conf,%s/../etc/ucx/ucx.conf,/etc/ucx/ucx.conf",
                       value_of("UCX_CONFIG_DIR"), value_of("HOME"), libdir),
             variable, &source);
    return source;
}
