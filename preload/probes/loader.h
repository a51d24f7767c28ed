/* Hearing of libraries that are loaded and unloaded. */
#pragma once

#include "preload/host/runtime.h"

/* Grows with each dlclose(), after which an address may mean something else. */
CT_SHARED unsigned ct_loader_unload_count;
