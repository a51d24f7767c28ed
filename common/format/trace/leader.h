/* A recording's id says which process started it. While that one lives, more of the recording may come, even if no
 * process is recording just now, as between two commands of a script. Context: signal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For a recording that the calling process starts. Never 0. */
uint64_t ct_leader_recording_id(uint64_t random);

/* False if it is the calling process itself. */
bool ct_leader_lives(uint64_t recording);
