/* Serves calltime.h. */
#include "preload/calltime.h"

#include "common/base/system.h"
#include "common/format/spool/seal.h"
#include "preload/code/levels.h"
#include "preload/code/selectors.h"
#include "preload/engine/balance.h"
#include "preload/engine/slow.h"
#include "preload/host/environment.h"
#include "preload/host/lock.h"
#include "preload/host/warn.h"
#include "preload/output/drains.h"
#include "preload/record/log.h"

struct api_request {
    enum calltime_request kind;
    const char *data;
    size_t size_bytes;
    unsigned type;
    struct ct_position caller;
    int result;
};

/* With the lock held. */
static void write_restart(struct ct_span selector)
{
    size_t size_bytes = ct_functions_count() * sizeof(uint32_t);
    uint32_t *ids = ct_sys_allocate(size_bytes);
    size_t count = 0;
    for (struct ct_function *function = ct_functions_first(); ids && function; function = function->next)
        if (ct_function_matches(function, selector))
            ids[count++] = function->id;
    struct ct_drain drain = ct_drains_take();
    if (!ids || !drain.packer || !ct_drain_restart(&drain, ids, count))
        ct_warn_failure("cannot write", drain.trace_path, errno, "a restart only resumed");
    ct_drains_return(&drain);
    if (ids)
        ct_sys_unmap(ids, size_bytes);
}

static int change_levels(const struct api_request *request)
{
    if (request->kind == CALLTIME_REQUEST_FILTER) {
        struct ct_span rules = ct_span_of(request->data ? request->data : "");
        ct_warn_of_bad_rules("calltime_filter", rules);
        return ct_levels_set_rules(rules);
    }
    struct ct_span selector = ct_span_trim(ct_span_of(request->data ? request->data : "*"));
    if (request->kind == CALLTIME_REQUEST_RESTART)
        write_restart(selector);
    return ct_levels_set_paused(selector, request->kind == CALLTIME_REQUEST_PAUSE);
}

static bool write_snapshot(const char *path)
{
    struct ct_drain drain = ct_drains_take();
    bool written = drain.packer && ct_seal_snapshot(drain.packer, drain.trace_path, ct_environment.recording, path,
                                                    (struct ct_packed){0});
    if (!written)
        ct_warn_failure("cannot write the snapshot", path, errno, "recording goes on");
    ct_drains_return(&drain);
    return written;
}

static void serve(struct ct_thread *thread, void *argument)
{
    struct api_request *request = argument;
    const char *data = request->data;
    ct_balance_settle(thread, request->caller);
    switch (request->kind) {
    case CALLTIME_REQUEST_PAUSE:
    case CALLTIME_REQUEST_RESUME:
    case CALLTIME_REQUEST_RESTART:
    case CALLTIME_REQUEST_FILTER:
        ct_lock();
        request->result = change_levels(request);
        ct_unlock();
        break;
    case CALLTIME_REQUEST_MARK:
        if (data && ct_log_bytes(thread, CT_OP_MARK, 0, (const uint8_t *)data, strlen(data)))
            request->result = 0;
        break;
    case CALLTIME_REQUEST_EVENT:
        if ((data || !request->size_bytes) &&
            ct_log_bytes(thread, CT_OP_USER_EVENT, request->type, (const uint8_t *)data, request->size_bytes))
            request->result = 0;
        break;
    case CALLTIME_REQUEST_SNAPSHOT:
        if (data && write_snapshot(data))
            request->result = 0;
        break;
    }
}

CT_EXPORT int calltime_serve(int kind, const void *data, size_t size_bytes, unsigned type)
{
    struct api_request request = {kind, data, size_bytes, type, CT_CALLER_POSITION(), -1};
    ct_slow_run(serve, &request);
    return request.result;
}
