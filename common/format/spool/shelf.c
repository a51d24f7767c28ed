#include "common/format/spool/shelf.h"

#include "common/base/machine.h"

enum {
    PLACES = 16
};

#define WRITE(fd, field, word) ct_sys_write_at(fd, &(word), sizeof(word), offsetof(struct ct_spool_header, field))

bool ct_shelf_holds(const char *file_name)
{
    return ct_hex_word(file_name) <= PLACES;
}

/* Returns 0 for a free place. */
static uint64_t shelved_ns_at(int folder_fd, uint64_t place, struct ct_text *name)
{
    name->length = 0;
    ct_text_add_hex(name, place);
    int fd = ct_sys_open_at(folder_fd, name->chars, O_RDONLY | O_NOFOLLOW);
    uint64_t shelved_ns = fd < 0 ? 0 : CT_SPOOL_READ(fd, shelved_ns);
    if (fd >= 0)
        ct_sys_close(fd);
    return shelved_ns;
}

bool ct_shelf_add(const struct ct_spool_file *file)
{
    if (!CT_SPOOL_READ(file->fd, is_expendable) || CT_SPOOL_READ(file->fd, boot) != ct_machine_boot())
        return false;
    struct ct_text name = {0};
    uint64_t oldest = 0;
    uint64_t oldest_ns = UINT64_MAX;
    for (uint64_t place = 1; place <= PLACES && oldest_ns; place++) {
        uint64_t shelved_ns = shelved_ns_at(file->folder_fd, place, &name);
        if (shelved_ns < oldest_ns) {
            oldest = place;
            oldest_ns = shelved_ns;
        }
    }
    name.length = 0;
    ct_text_add_hex(&name, oldest);
    uint64_t now_ns = ct_machine_now_ns();
    /* The window moves before the oldest goes. That one is unlinked first, or ext4 would write the new one out. */
    if (!WRITE(file->fd, shelved_ns, now_ns) || (oldest_ns > CT_SPOOL_READ(file->fd, extra.window_start_ns) &&
                                                 !WRITE(file->fd, extra.window_start_ns, oldest_ns)))
        return false;
    syscall(SYS_unlinkat, file->folder_fd, name.chars, 0);
    return syscall(SYS_renameat, file->folder_fd, file->name, file->folder_fd, name.chars) == 0;
}
