/* Which functions CALLTIME_PATCH asks for. All of this needs the lock. */
#pragma once

#include "plugins/prologues/prologue.h"
#include "preload/code/modules.h"

enum ct_choice {
    CT_CHOOSE_NONE,
    CT_CHOOSE_PADS,
    CT_CHOOSE_BY_NAME,
    CT_CHOOSE_ALL,
};

/* It is asked of every module of every process, so with no setting it reads only what is loaded, or a section table. */
enum ct_choice ct_choice_for(struct ct_module *module);

/* For a module that has been read, and a routine whose pad has been looked for. */
bool ct_choice_takes(enum ct_choice choice, struct ct_module *module, const struct ct_routine *routine);
