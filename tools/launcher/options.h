/* The launcher's command line. A setting's flag sets its variable, for the library to read. */
#ifndef MEP_LAUNCHER_OPTIONS_H
#define MEP_LAUNCHER_OPTIONS_H

#include "lib/base/settings.h"
#include "lib/hostmpi/identify.h"

typedef struct {
    mep_abi_t abi;  /* from --mpi */
    char **command; /* the program and its arguments */
} mep_options_t;

/* Exits after --help and --version. False, with `error`, if the command line is bad. */
bool mep_options_parse(char **argv, mep_options_t *options, mep_setting_message_t *error);

#endif
