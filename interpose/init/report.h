/* The report and the stall watch, as start-up and shutdown see them. All are collective. */
#ifndef MEP_INTERPOSE_INIT_REPORT_H
#define MEP_INTERPOSE_INIT_REPORT_H

/* The last step of start-up. */
void mep_report_open(void);

/* The program is done, and this rank is about to wait for the others. */
void mep_report_enter_finalize(void);

/* All ranks have settled, and the endpoints are still open. */
void mep_report_close(void);

#endif
