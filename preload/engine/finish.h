/* The end of an image. Context: signal, anywhere. */
#pragma once

/* Writes all that is left to the trace, and stops recording. */
void ct_finish_at_exit(void);

/* Notes the time in the spool, for whoever seals it if the exec succeeds. */
void ct_finish_before_exec(void);
