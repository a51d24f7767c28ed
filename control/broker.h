/* The launcher's side of common/format/spool/broker.h. It opens only this recording's own files. */
#pragma once

#include "common/base/span.h"
#include "common/format/spool/broker.h"

struct ct_broker_server {
    int fd;
    uint64_t recording;
    struct ct_broker_secrets secrets;
    char *spool_folder; /* CALLTIME_SPOOL, or "" */
};

/* Returns false if there is no socket to be had. The server lasts as long as the process. */
bool ct_broker_server_open(struct ct_broker_server *server, uint64_t recording, struct ct_span spool_folder);

/* Serves on a thread of its own, since a process asks while it holds the trace, for which the launcher may be waiting.
 */
void ct_broker_server_start(struct ct_broker_server *server);
