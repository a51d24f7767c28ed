#include "control/places.h"

#include "common/base/text.h"
#include "control/say.h"

char *ct_find_beside(const char *built, const char *installed)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : ".");
    const char *places[] = {built, installed};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_canonicalize_filename(places[i], folder);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    ct_fail(0, "cannot find %s in or near %s", ct_path_file_name(built), folder);
    return NULL;
}

char *ct_find_report(void)
{
    return ct_find_beside("../report/calltime-report", "calltime-report");
}
