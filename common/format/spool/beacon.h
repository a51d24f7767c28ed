/* Beacons: locks that every process of a machine can see, whatever its namespaces and the trace's file system.
 *
 * Each is a lock on one byte of /dev/zero, chosen by a random key. It lasts as long as its open file, which a mapping
 * keeps open without a descriptor. So it goes out when its process exits or execs. Context: signal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns the mapping that keeps it lit, or NULL. Forked children inherit the mapping unless it is advised against. */
void *ct_beacon_light(uint64_t key);
bool ct_beacon_is_lit(uint64_t key);

/* Identifies this process's /dev/zero, or is 1 if it has none. Another container has its own, with other beacons. */
uint64_t ct_beacon_device(void);

/* For a lock that one process has at a time: a descriptor to try it with, or -1. Closing that does not let go. */
int ct_beacon_open(void);
bool ct_beacon_try_lock(int fd, uint64_t key);
void ct_beacon_unlock(int fd);
