/* The parts of multiep-info check. Each adds its sections and problems to the sheet. */
#ifndef MEP_INFO_PREFLIGHT_H
#define MEP_INFO_PREFLIGHT_H

#include "lib/base/bootstrap.h"
#include "lib/transport/ofi/select/survey.h"
#include "tools/info/sheet.h"

void mep_info_show_mpis(mep_sheet_t *sheet);
void mep_info_show_node(mep_sheet_t *sheet, const mep_survey_t *survey);
void mep_info_show_offloads(mep_sheet_t *sheet, const mep_settings_t *settings);

/* Loads libfabric. */
void mep_info_show_network(mep_sheet_t *sheet, mep_survey_t *survey, int ranks);

/* These two are collective. What rank 0's sheet gets is about the whole job. */
void mep_info_show_differences(mep_sheet_t *sheet, const mep_bootstrap_t *job,
                               const mep_survey_t *survey);
void mep_info_show_links(mep_sheet_t *sheet, const mep_bootstrap_t *job,
                         const mep_settings_t *settings);

#endif
