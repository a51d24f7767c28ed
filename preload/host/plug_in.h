/* Loading a plug-in into a namespace of its own, where it has its own libc and libraries. Context: normal. */
#pragma once

#include "common/base/text.h"

struct ct_plug_in {
    void *handle;
    const void *interface; /* NULL if it could not be loaded; starts with a pointer to its version */
    struct ct_text fault;
};

/* folder is its folder in the source, which is also where it lies in a build. */
void ct_plug_in_load(struct ct_plug_in *plug_in, const char *folder, const char *file, const char *symbol);
