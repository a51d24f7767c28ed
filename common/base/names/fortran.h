/* The symbols of gfortran and flang. Context: signal. */
#pragma once

#include "common/base/names/terms.h"

/* Spells a procedure as module::procedure. Returns false, perhaps after some pieces, for any other symbol. */
bool ct_fortran_demangle(const char *symbol, ct_piece_taker *take, void *context);

/* Whether this is the main program, whose name is only in the debug info. */
bool ct_fortran_is_main(const char *symbol);

/* Whether an external procedure could have this symbol: a name in lower case, and then an underscore. */
bool ct_fortran_may_be_external(const char *symbol);

/* Whether a source file, or an imported symbol, shows that a module has Fortran in it. */
bool ct_fortran_is_source(const char *file_name);
bool ct_fortran_is_runtime(const char *symbol);
