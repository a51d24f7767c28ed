#include "common/format/spool/spikes.h"

#include "common/base/system.h"
#include "common/format/spool/seal.h"
#include "common/format/trace/notes.h"

#define DRAFT_ENDING ".part"

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) && strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

static void name(struct ct_text *path, const char *trace_path, unsigned number)
{
    static const char ENDING[] = ".zst";
    size_t stem = strlen(trace_path) - (ends_with(trace_path, ENDING) ? strlen(ENDING) : 0);
    *path = (struct ct_text){0};
    ct_text_add_bytes(path, trace_path, stem);
    ct_text_add(path, CT_SPIKE_INFIX);
    ct_text_add_decimal(path, number);
    ct_text_add(path, trace_path + stem);
}

static void add_draft_ending(struct ct_text *path, uint64_t id)
{
    ct_text_add(path, ".");
    ct_text_add_hex(path, id);
    ct_text_add(path, DRAFT_ENDING);
}

/* Returns false if there is none from this number on. */
static bool find_free_name(struct ct_text *path, const char *trace_path, unsigned *number)
{
    for (struct stat status; *number <= CT_MOST_SPIKES; ++*number) {
        name(path, trace_path, *number);
        if (syscall(SYS_newfstatat, AT_FDCWD, path->chars, &status, AT_SYMLINK_NOFOLLOW) != 0)
            return true;
    }
    errno = 0;
    return false;
}

bool ct_spike_take(struct ct_spike *spike)
{
    return __atomic_load_n(&spike->state, __ATOMIC_RELAXED) == CT_SPIKE_WANTED &&
           __atomic_compare_exchange_n(&spike->state, &(uint32_t){CT_SPIKE_WANTED}, CT_SPIKE_TAKEN, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static struct ct_packed pack_note(struct ct_packer *packer, const struct ct_spike *spike, uint64_t image)
{
    struct {
        struct ct_note note;
        uint64_t elapsed_ns;
    } body = {{CT_NOTE_SPIKE, sizeof body.elapsed_ns, spike->function, spike->stream, spike->start_ns},
              spike->elapsed_ns};
    return ct_pack_body(packer, (struct ct_record){.kind = CT_RECORD_NOTES, .image = image}, &body, sizeof body);
}

/* Several processes may want the next name, and a link never replaces a file. */
static bool publish(const char *draft, struct ct_text *path, const char *trace_path, unsigned number)
{
    for (; find_free_name(path, trace_path, &number); number++) {
        if (syscall(SYS_linkat, AT_FDCWD, draft, AT_FDCWD, path->chars, 0) == 0)
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

bool ct_spike_write(struct ct_spike *spike, const struct ct_spool_header *header, struct ct_packer *packer,
                    const char *trace_path, struct ct_text *path)
{
    unsigned number = 1;
    bool is_written = find_free_name(path, trace_path, &number);
    if (is_written) {
        struct ct_text draft = *path;
        add_draft_ending(&draft, header->image + spike->start_ns);
        errno = ENAMETOOLONG;
        bool has_draft = !draft.overflowed && ct_seal_snapshot(packer, trace_path, header->recording, draft.chars,
                                                               pack_note(packer, spike, header->image));
        is_written = has_draft && publish(draft.chars, path, trace_path, number);
        int cause = errno;
        if (has_draft)
            syscall(SYS_unlinkat, AT_FDCWD, draft.chars, 0);
        errno = cause;
    }
    __atomic_store_n(&spike->state, CT_SPIKE_DONE, __ATOMIC_RELEASE);
    return is_written;
}

static bool is_of_another_recording(int folder_fd, const char *path, uint64_t recording)
{
    int fd = ct_sys_open_at(folder_fd, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct ct_file_header header;
    bool is_stale = ct_output_peek(fd, &header) && header.recording != recording;
    ct_sys_close(fd);
    return is_stale;
}

struct owner {
    const char *file_name; /* the trace's */
    uint64_t recording;
};

static bool remove_if_stale_draft(int folder_fd, const char *file_name, void *context)
{
    const struct owner *owner = context;
    for (unsigned number = 1; ends_with(file_name, DRAFT_ENDING) && number <= CT_MOST_SPIKES; number++) {
        struct ct_text draft;
        name(&draft, owner->file_name, number);
        size_t id_at = draft.length + 1;
        add_draft_ending(&draft, 0);
        if (strlen(file_name) == draft.length && strncmp(file_name, draft.chars, id_at) == 0 &&
            is_of_another_recording(folder_fd, file_name, owner->recording))
            syscall(SYS_unlinkat, folder_fd, file_name, 0);
    }
    return true;
}

void ct_spikes_set_aside(const char *trace_path, uint64_t recording)
{
    struct ct_text path;
    for (unsigned number = 1; number <= CT_MOST_SPIKES; number++) {
        name(&path, trace_path, number);
        if (is_of_another_recording(AT_FDCWD, path.chars, recording))
            ct_output_set_aside(path.chars);
    }
    struct owner owner = {ct_path_file_name(trace_path), recording};
    path = (struct ct_text){0};
    ct_text_add_bytes(&path, trace_path, owner.file_name - trace_path);
    ct_text_add(&path, ".");
    ct_sys_visit_folder(path.chars, remove_if_stale_draft, &owner);
}
