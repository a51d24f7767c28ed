/* Where calltime's other files are, in a build folder or installed. The caller frees a path. Both return NULL after a
 * message. */
#pragma once

/* built and installed are relative to this program's folder. */
char *ct_find_beside(const char *built, const char *installed);
char *ct_find_report(void);
