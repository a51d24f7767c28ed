/* Whether a function that is no longer timed still has a frame. This needs the lock. */
#pragma once

#include "preload/code/functions.h"

/* True only if no stack has one, and no thread is about to push one. The function must have been untimed for a
 * millisecond: a hook in assembly that is held up for longer starts again. Searches take a bounded share of the time,
 * and the answer is false when that is used up. */
bool ct_open_frames_are_gone(const struct ct_function *function, uintptr_t argument);
