/* The terminal: taking it over, its keys and signals, and giving it back however the process ends or stops. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A Unicode character, or CT_KEY() of one of curses' KEY_ codes. */
typedef uint32_t ct_key;
#define CT_KEY(code) (0x200000U + (code))

/* Call this before any other thread starts, since they must inherit its signal mask. */
bool ct_tty_open(GError **error);
void ct_tty_close(void);

enum ct_wake {
    CT_WAKE_OTHER, /* a key, a new size, or the time limit */
    CT_WAKE_FD,
    CT_WAKE_HANG_UP,
};

/* Waits for at most timeout_ms, or -1 for ever. A signal that ends the process does so here, after ct_tty_close(). */
enum ct_wake ct_tty_wait(int fd, int timeout_ms);

/* Returns false if no key is waiting. */
bool ct_tty_take_key(ct_key *key);
