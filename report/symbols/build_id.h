/* Which build an ELF file is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Returns the bytes in hexadecimal, for the caller to g_free(). */
char *ct_hex_of(const void *bytes, size_t size_bytes);

/* Whether path is a regular ELF file with this build id, given in hexadecimal. */
bool ct_build_id_matches(const char *path, const char *build_id);
