/* The parts of multiep-info check. Each prints its sections, and records its problems. */
#ifndef MEP_INFO_CHECK_H
#define MEP_INFO_CHECK_H

#include "lib/base/bootstrap.h"
#include "lib/transport/ofi/select/survey.h"
#include "tools/info/printer.h"

void mep_info_show_mpis(mep_printer_t *printer);
void mep_info_show_node(mep_printer_t *printer, const mep_survey_t *survey);
void mep_info_show_offloads(mep_printer_t *printer, const mep_settings_t *settings);

/* Loads libfabric. */
void mep_info_show_network(mep_printer_t *printer, mep_survey_t *survey, int ranks);

/* These two are collective. Rank 0 prints for the whole job. */
void mep_info_show_differences(mep_printer_t *printer, const mep_bootstrap_t *job,
                               const mep_survey_t *survey);
void mep_info_show_links(mep_printer_t *printer, const mep_bootstrap_t *job,
                         const mep_settings_t *settings);

#endif
