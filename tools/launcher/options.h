/* The launcher's command line. A setting's flag sets its variable, for the library to read. */
#ifndef MEP_LAUNCHER_OPTIONS_H
#define MEP_LAUNCHER_OPTIONS_H

#include "lib/hostmpi/identify.h"
#include "lib/sys/words.h"

typedef struct {
    mep_abi_t abi;  /* from --mpi */
    char **command; /* the program and its arguments */
} mep_options_t;

/* Exits after --help and --version. Returns what is wrong with the command line, or nothing. */
mep_words_t mep_options_parse(char **argv, mep_options_t *options);

#endif
