/* Which routines can give up their first bytes? That takes a look at all the code and data of their module, since
 * anything may lead into those bytes. */
#pragma once

#include "plugins/prologues/prologue.h"

void ct_survey_module(const struct ct_survey *survey);
