#include "preload/host/plug_in.h"

#include <dlfcn.h>
#include <string.h>

/* Takes the loader's error, so that the program's next dlerror() does not. */
static void *open_at(struct ct_plug_in *plug_in, const char *start, const char *folder, const char *file)
{
    struct ct_text path = {0};
    ct_text_add(&path, start);
    ct_text_add(&path, folder);
    ct_text_add(&path, "/");
    ct_text_add(&path, file);
    void *handle = dlmopen(LM_ID_NEWLM, path.chars, RTLD_NOW);
    const char *error = handle ? NULL : dlerror();
    if (error && !plug_in->fault.length)
        ct_text_add(&plug_in->fault, error);
    return handle;
}

void ct_plug_in_load(struct ct_plug_in *plug_in, const char *folder, const char *file, const char *symbol)
{
    /* As installed, and as built. A run path would also slow the search for this library's own dependencies. */
    plug_in->handle =
        open_at(plug_in, "$ORIGIN/", "calltime", file) ?: open_at(plug_in, "$ORIGIN/../plugins/", folder, file);
    if (!plug_in->handle)
        return;
    const char *const *version = dlsym(plug_in->handle, symbol);
    if (version && strcmp(*version, CT_VERSION) == 0) {
        plug_in->interface = version;
        return;
    }
    dlerror();
    plug_in->fault = (struct ct_text){0};
    ct_text_add(&plug_in->fault, file);
    ct_text_add(&plug_in->fault, " is not that of calltime " CT_VERSION);
}
