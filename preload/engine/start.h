/* Starting to record, in a new process or a forked one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads the settings, the first time. With the lock held. */
void ct_start_set_up(void);

/* Whether the settings have been read, and allow recording. Context: hook. */
bool ct_start_is_enabled(void);

/* Whether it is worth trying to start recording. Safe to call before this library is relocated. Context: hook. */
bool ct_start_is_possible(void);

/* Starts this process's image unless another thread just has. Sets *began_ticks to when this work began. Returns
 * whether calls are being recorded. */
bool ct_start_recording(uint64_t *began_ticks);

/* The slow path can no longer run, or the clock be read. From now on calls are only counted as lost, with no system
 * call, here and in forked children. Context: signal, anywhere. */
void ct_start_stop_for_good(void);

/* For pthread_atfork(). */
void ct_start_in_forked_child(void);
