#include "preload/values.h"

void ct_values_load(void)
{
}

void ct_values_plan_site(struct ct_site *site, struct ct_function *function, const struct ct_module *module)
{
    (void)site;
    (void)function;
    (void)module;
}

void ct_values_publish(const struct ct_function *function)
{
    (void)function;
}

void ct_values_forget(const struct ct_module *module)
{
    (void)module;
}
