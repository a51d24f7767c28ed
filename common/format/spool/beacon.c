#include "common/format/spool/beacon.h"

#include "common/base/map.h"
#include "common/base/system.h"

static const char DEVICE[] = "/dev/zero";

static struct flock byte_of(uint64_t key, short type)
{
    return (struct flock){.l_type = type, .l_start = (off_t)(key >> 2), .l_len = 1};
}

int ct_beacon_open(void)
{
    return ct_sys_open(DEVICE, O_RDWR);
}

void *ct_beacon_light(uint64_t key)
{
    int fd = ct_beacon_open();
    if (fd < 0)
        return NULL;
    struct flock lock = byte_of(key, F_RDLCK);
    void *mapping =
        syscall(SYS_fcntl, fd, F_OFD_SETLK, &lock) == 0 ? ct_sys_map(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0) : NULL;
    ct_sys_close(fd);
    return mapping;
}

bool ct_beacon_is_lit(uint64_t key)
{
    int fd = ct_beacon_open();
    if (fd < 0)
        return false;
    struct flock lock = byte_of(key, F_WRLCK);
    bool is_lit = syscall(SYS_fcntl, fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    ct_sys_close(fd);
    return is_lit;
}

uint64_t ct_beacon_device(void)
{
    struct stat status;
    if (syscall(SYS_newfstatat, AT_FDCWD, DEVICE, &status, 0) != 0)
        return 1;
    return ct_hash_word(ct_hash_word(status.st_dev) + status.st_ino) | 2;
}

bool ct_beacon_try_lock(int fd, uint64_t key)
{
    struct flock lock = byte_of(key, F_WRLCK);
    return syscall(SYS_fcntl, fd, F_OFD_SETLK, &lock) == 0;
}

void ct_beacon_unlock(int fd)
{
    syscall(SYS_fcntl, fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
}
