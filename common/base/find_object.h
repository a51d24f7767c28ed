/* Declares _dl_find_object() where glibc, being older than 2.35, does not. The runtime then provides it. */
#pragma once

#include <dlfcn.h>

#ifndef DLFO_EH_SEGMENT_TYPE
struct dl_find_object {
    unsigned long long dlfo_flags;
    void *dlfo_map_start;
    void *dlfo_map_end;
    struct link_map *dlfo_link_map;
    void *dlfo_eh_frame;
    unsigned long long reserved[7];
};

int _dl_find_object(void *address, struct dl_find_object *found);
#endif
