#pragma once

/* For pthread_atfork(): notes in the trace if the child will not be able to reach it. */
void ct_privileges_before_fork(void);
