/* The loader's list of objects, read without its lock: a signal or a fork could find that held, and so could a thread
 * that holds ours. Context: signal, anywhere. */
#pragma once

#include "common/base/find_object.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* This library. */
const struct link_map *ct_objects_own(void);

/* The objects that are there when the constructor first asks are never unloaded. Returns NULL after the last. */
const struct link_map *ct_objects_next_initial(const struct link_map *object);
bool ct_objects_is_initial(const struct link_map *object);

/* These stand in for _dl_find_object() where glibc has none, and see only the program's own namespace. The first leaves
 * out dlfo_eh_frame, so it reads nothing of an object that another thread may be unloading. */
bool ct_objects_find(uintptr_t address, struct dl_find_object *found);
int ct_objects_find_for_unwinder(void *address, struct dl_find_object *found);
