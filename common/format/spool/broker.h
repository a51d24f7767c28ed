/* Opening a recording's files after dropping privileges or changing root. `calltime run` opens them on request, and
 * passes the descriptor over an abstract socket. Context: signal. */
#pragma once

#include "common/base/text.h"

#include <sys/socket.h>
#include <sys/un.h>

/* Anyone on the machine can reach the socket, so each side proves itself with a secret from the environment. */
struct ct_broker_secrets {
    uint64_t request;
    uint64_t reply;
};

/* The reply is its secret, with the descriptor if the file could be opened. */
struct ct_broker_request {
    uint64_t secret;
    uint64_t image;   /* whose spool is wanted, or 0 for the trace */
    uint64_t creates; /* the spool is new */
    char trace_path[CT_MAX_PATH_BYTES];
};

/* Set by the runtime under a launcher. */
extern __attribute__((visibility("hidden"))) struct ct_broker {
    uint64_t recording; /* 0 if there is no launcher to ask */
    struct ct_broker_secrets secrets;
    const char *trace_path;
    bool owns_spool_folder; /* so this process must not look there itself */
} ct_broker;

/* Returns the address's length. */
socklen_t ct_broker_address(struct sockaddr_un *address, uint64_t recording);

/* As ct_sys_open(), and then through the launcher. That never creates a trace. */
int ct_broker_open_trace(const char *path, int flags);
int ct_broker_open_spool(const char *path, int flags);
