/* The files that modules were loaded from, as the trace names them. A file that is loaded again keeps its id and its
 * functions, so reloading a plug-in adds nothing to the trace or to memory. All of this needs the lock. */
#pragma once

#include "common/base/map.h"
#include "common/base/span.h"

/* Never freed. */
struct ct_module_file {
    const struct ct_module_file *older;
    uint32_t id;
    struct ct_map functions; /* by link-time address */
    struct ct_span note;     /* its payload, which starts with the build id */
    size_t build_id_bytes;
    const char *path;
};

/* Finds the record, or adds it and names it in the trace. A file with neither a build id nor a fingerprint is always a
 * new one. Returns NULL when out of memory. */
struct ct_module_file *ct_file_for(const char *path, struct ct_span build_id, uint64_t fingerprint);

/* How many ids have been given out. */
uint32_t ct_modules_count(void);

/* Names the modules from first_id on again, for a new image. */
void ct_modules_publish(uint32_t first_id);
