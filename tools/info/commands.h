/* The commands of multiep-info. Each gets its own name as argv[0], and returns the exit status. */
#ifndef MEP_INFO_COMMANDS_H
#define MEP_INFO_COMMANDS_H

#include "tools/common/command.h"

int mep_info_check(int argc, char **argv);

#define MEP_INFO_PIN_ARGUMENTS                                                                \
    "[--ranks N] [--threads T] [--topology XML_FILE|SYNTHETIC] [--cpus LIST] [--pin POLICY] " \
    "[--gpu POLICY] [--json]"
int mep_info_pin(int argc, char **argv);

#define MEP_INFO_REPORT_ARGUMENTS "A.json [B.json | --output FILE.html]"
int mep_info_report(int argc, char **argv);

#endif
