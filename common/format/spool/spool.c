#include "common/format/spool/spool.h"

#include "common/base/system.h"
#include "common/format/spool/broker.h"
#include "common/format/trace/events.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <sys/uio.h>

enum {
    BLOCK_TABLE_BYTES = CT_SPOOL_MAX_BLOCKS * sizeof(struct ct_mapped_block),
    FILE_NAME_LENGTH = 16,
    ZEROES_BYTES = 4096,
    PIECES_PER_WRITE = 64,
    MOST_WRITTEN_BYTES = 1280 << 10, /* the header, the first lane and the first notes */
};

void ct_spool_folder_path(struct ct_text *path, const char *trace_path, const char *folder, uint64_t recording)
{
    if (*folder) {
        ct_text_add(path, folder);
        ct_text_add(path, "/");
    }
    ct_text_add(path, *folder ? ct_path_file_name(trace_path) : trace_path);
    ct_text_add(path, ".");
    ct_text_add_hex(path, recording);
    ct_text_add(path, ".spool");
}

void ct_spool_file_path(struct ct_text *path, const char *spool_folder, uint64_t image)
{
    ct_text_add(path, spool_folder);
    ct_text_add(path, "/");
    ct_text_add_hex(path, image);
}

static bool write_zeroes(int fd, uint64_t offset, uint64_t size_bytes)
{
    static char zeroes[ZEROES_BYTES];
    struct iovec pieces[PIECES_PER_WRITE];
    for (size_t i = 0; i < PIECES_PER_WRITE; i++)
        pieces[i] = (struct iovec){zeroes, sizeof zeroes};
    for (uint64_t left = size_bytes / sizeof zeroes; left;) {
        uint64_t count = left < PIECES_PER_WRITE ? left : PIECES_PER_WRITE;
        errno = ENOSPC; /* what a short write means */
        if (syscall(SYS_pwritev, fd, pieces, count, offset, 0) != (long)(count * sizeof zeroes))
            return false;
        offset += count * sizeof zeroes;
        left -= count;
    }
    return true;
}

/* ext4 sets room aside for a write, and picks the blocks half a minute later. A short process then has none to free,
 * which can mean waiting for the disk: 0.3 ms for a spool's whole life, against a median of 1.5 with fallocate. */
static bool is_quicker_to_write(int fd, uint64_t end_offset)
{
    struct statfs system;
    return end_offset <= MOST_WRITTEN_BYTES && syscall(SYS_fstatfs, fd, &system) == 0 &&
           system.f_type == EXT4_SUPER_MAGIC;
}

/* A store to a mapped hole on a full disk raises SIGBUS, so the blocks are claimed first. */
static bool reserve(int fd, uint64_t offset, uint64_t size_bytes)
{
    if (!ct_sys_may_grow_to(offset + size_bytes))
        return false;
    if (is_quicker_to_write(fd, offset + size_bytes))
        return write_zeroes(fd, offset, size_bytes);
    return syscall(SYS_fallocate, fd, 0, offset, size_bytes) == 0 ||
           (errno == EOPNOTSUPP && write_zeroes(fd, offset, size_bytes));
}

static void *map_shared(int fd, uint64_t offset, uint64_t size_bytes, bool writable)
{
    return ct_sys_map(NULL, size_bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, offset);
}

static void *map_new_range(const char *path, uint64_t offset, uint64_t size_bytes)
{
    int fd = ct_broker_open_spool(path, O_RDWR | O_NOFOLLOW);
    if (fd < 0)
        return NULL;
    void *memory = reserve(fd, offset, size_bytes) ? map_shared(fd, offset, size_bytes, true) : NULL;
    ct_sys_close(fd);
    /* Reading ahead would clear the whole range at the first store: 0.2 ms, and memory that an idle thread never uses.
     */
    if (memory)
        syscall(SYS_madvise, memory, size_bytes, MADV_RANDOM);
    return memory;
}

bool ct_spool_is_unsafe_beside(int fd)
{
    const unsigned long ZFS_MAGIC = 0x2FC12FC1;
    const unsigned long BCACHEFS_MAGIC = 0xCA451A4E;
    struct statfs system;
    unsigned long kind = syscall(SYS_fstatfs, fd, &system) == 0 ? system.f_type : 0;
    if (kind != OVERLAYFS_SUPER_MAGIC)
        return kind == BTRFS_SUPER_MAGIC || kind == ZFS_MAGIC || kind == BCACHEFS_MAGIC;
    /* An overlay hides what is beneath it, but only a file system that copies on write lets that be turned off. */
    long flags = 0;
    return syscall(SYS_ioctl, fd, FS_IOC_GETFLAGS, &flags) == 0 &&
           syscall(SYS_ioctl, fd, FS_IOC_SETFLAGS, &(long){flags | FS_NOCOW_FL}) == 0 &&
           syscall(SYS_ioctl, fd, FS_IOC_GETFLAGS, &flags) == 0 && flags & FS_NOCOW_FL;
}

/* A lock lasts as long as its open file, which a mapping keeps open without a descriptor. */
static void *create_locked(const char *path)
{
    int fd = ct_broker_open_spool(path, O_RDWR | O_CREAT | O_EXCL);
    if (fd < 0)
        return NULL;
    if (ct_spool_is_unsafe_beside(fd)) {
        syscall(SYS_unlinkat, AT_FDCWD, path, 0);
        ct_sys_close(fd);
        errno = EOPNOTSUPP;
        return NULL;
    }
    syscall(SYS_flock, fd, LOCK_EX);
    void *life = ct_sys_map(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
    if (life)
        syscall(SYS_madvise, life, 1, MADV_DONTFORK);
    ct_sys_close(fd);
    return life;
}

bool ct_spool_create(struct ct_spool *spool, const char *path)
{
    *spool = (struct ct_spool){.blocks = ct_sys_allocate(BLOCK_TABLE_BYTES), .file_bytes = CT_SPOOL_ALIGN_BYTES};
    if (!path)
        spool->header = ct_sys_allocate(CT_SPOOL_ALIGN_BYTES);
    else if ((spool->life = create_locked(path)))
        spool->header = map_new_range(path, 0, CT_SPOOL_ALIGN_BYTES);
    if (spool->header && spool->blocks) {
        spool->header->size_bytes = spool->file_bytes;
        return true;
    }
    int cause = errno;
    if (spool->life)
        syscall(SYS_unlinkat, AT_FDCWD, path, 0);
    ct_spool_close(spool);
    errno = cause;
    return false;
}

void ct_spool_publish(struct ct_spool *spool)
{
    /* Pairs with the acquire in ct_spool_open(). */
    __atomic_store_n(&spool->header->magic, CT_SPOOL_MAGIC, __ATOMIC_RELEASE);
}

static void *add_block(struct ct_spool *spool, const char *path, struct ct_mapped_block block)
{
    if (spool->block_count == CT_SPOOL_MAX_BLOCKS) {
        errno = ENOMEM;
        return NULL;
    }
    block.size_bytes = (block.size_bytes + CT_SPOOL_ALIGN_BYTES - 1) & -(uint64_t)CT_SPOOL_ALIGN_BYTES;
    block.memory = spool->life ? map_new_range(path, spool->file_bytes, block.size_bytes) : NULL;
    if (block.memory) {
        spool->file_bytes += block.size_bytes;
    } else {
        block.memory = ct_sys_allocate(block.size_bytes);
        if (!block.memory)
            return NULL;
        block.is_private = true;
        spool->header->info.flags |= CT_IMAGE_UNSPOOLED;
    }
    *(struct ct_block *)block.memory = (struct ct_block){.kind = block.kind, .size_bytes = block.size_bytes};
    if (block.kind == CT_BLOCK_LANE) {
        struct ct_lane *lane = block.memory;
        lane->buffer_events = block.buffer_events;
        lane->buffer_count = block.buffer_count;
        lane->stub_counter_count = block.stub_counter_count;
    }
    spool->blocks[spool->block_count] = block;
    /* These pair with the acquires in ct_spool_map_new_blocks() and in the drain. */
    __atomic_store_n(&spool->header->size_bytes, spool->file_bytes, __ATOMIC_RELEASE);
    __atomic_store_n(&spool->block_count, spool->block_count + 1, __ATOMIC_RELEASE);
    return block.memory;
}

struct ct_notes_block *ct_spool_add_notes(struct ct_spool *spool, const char *path, size_t min_bytes)
{
    struct ct_mapped_block block = {.kind = CT_BLOCK_NOTES, .size_bytes = sizeof(struct ct_notes_block) + min_bytes};
    return add_block(spool, path, block);
}

struct ct_kept_block *ct_spool_add_kept(struct ct_spool *spool, const char *path)
{
    spool->header->has_kept_blocks = true;
    return add_block(spool, path, (struct ct_mapped_block){.kind = CT_BLOCK_KEPT, .size_bytes = CT_KEPT_BLOCK_BYTES});
}

static uint64_t lane_bytes(const struct ct_mapped_block *block)
{
    return sizeof(struct ct_lane) +
           (block->stub_counter_count + (uint64_t)block->buffer_events * block->buffer_count) * sizeof(uint64_t);
}

struct ct_lane *ct_spool_add_lane(struct ct_spool *spool, const char *path, uint32_t buffer_events,
                                  uint32_t buffer_count)
{
    struct ct_mapped_block block = {.kind = CT_BLOCK_LANE,
                                    .buffer_events = buffer_events,
                                    .buffer_count = buffer_count,
                                    .stub_counter_count = CT_STUB_COUNTERS};
    block.size_bytes = lane_bytes(&block);
    return add_block(spool, path, block);
}

void ct_lane_reset(const struct ct_mapped_block *block)
{
    struct ct_lane *lane = block->memory;
    /* Drainers check the stream again before they commit, and so drop whatever they read while it changes. */
    __atomic_store_n(&lane->stream, 0, __ATOMIC_SEQ_CST);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    lane->begun = lane->cursor = 0;
    __atomic_store_n(&lane->drained, (lane->drained & -CT_DRAINED_RESET) + CT_DRAINED_RESET, __ATOMIC_RELEASE);
    lane->info = (struct ct_stream_info){0};
    if (lane->has_counters) {
        memset(lane->counters, 0, sizeof lane->counters);
        memset(lane->stub_counters, 0, block->stub_counter_count * sizeof(uint64_t));
    }
    lane->has_counters = lane->has_ended = false;
}

static bool read_geometry(struct ct_mapped_block *block)
{
    if (block->kind == CT_BLOCK_NOTES)
        return block->size_bytes <= CT_MAX_BODY_BYTES / 2;
    if (block->kind == CT_BLOCK_KEPT)
        return block->size_bytes == CT_KEPT_BLOCK_BYTES;
    const struct ct_lane *lane = block->memory;
    block->buffer_events = lane->buffer_events;
    block->buffer_count = lane->buffer_count;
    block->stub_counter_count = lane->stub_counter_count;
    return block->kind == CT_BLOCK_LANE && block->buffer_events > 0 && block->buffer_events <= CT_MAX_CHUNK_EVENTS &&
           block->buffer_count > 0 && block->stub_counter_count <= CT_STUB_COUNTERS &&
           lane_bytes(block) <= block->size_bytes;
}

static bool damaged(void)
{
    errno = EINVAL;
    return false;
}

bool ct_spool_map_new_blocks(struct ct_spool *spool, int fd, bool writable)
{
    uint64_t end = __atomic_load_n(&spool->header->size_bytes, __ATOMIC_ACQUIRE);
    struct stat status;
    if (end != spool->file_bytes && (!ct_sys_stat(fd, &status) || end > (uint64_t)status.st_size))
        return damaged();
    while (spool->file_bytes < end) {
        struct ct_block found;
        if (spool->block_count == CT_SPOOL_MAX_BLOCKS ||
            ct_sys_read_at(fd, &found, sizeof found, spool->file_bytes) != sizeof found || !found.size_bytes ||
            found.size_bytes % CT_SPOOL_ALIGN_BYTES || found.size_bytes > end - spool->file_bytes)
            return damaged();
        struct ct_mapped_block block = {.kind = found.kind, .size_bytes = found.size_bytes};
        block.memory = map_shared(fd, spool->file_bytes, block.size_bytes, writable);
        if (!block.memory)
            return false;
        if (!read_geometry(&block)) {
            ct_sys_unmap(block.memory, block.size_bytes);
            return damaged();
        }
        spool->blocks[spool->block_count++] = block;
        spool->file_bytes += block.size_bytes;
    }
    return true;
}

static bool map_header(struct ct_spool *spool, int fd, uint64_t recording, bool writable)
{
    struct stat status;
    if (!ct_sys_stat(fd, &status))
        return false;
    if (status.st_size >= CT_SPOOL_ALIGN_BYTES && !(spool->header = map_shared(fd, 0, CT_SPOOL_ALIGN_BYTES, writable)))
        return false;
    uint64_t magic = spool->header ? __atomic_load_n(&spool->header->magic, __ATOMIC_ACQUIRE) : 0;
    errno = magic ? EINVAL : ENODATA;
    return spool->header && magic == CT_SPOOL_MAGIC && spool->header->recording == recording;
}

bool ct_spool_open(struct ct_spool *spool, int fd, uint64_t recording, bool writable)
{
    *spool = (struct ct_spool){.blocks = ct_sys_allocate(BLOCK_TABLE_BYTES), .file_bytes = CT_SPOOL_ALIGN_BYTES};
    if (spool->blocks && map_header(spool, fd, recording, writable) && ct_spool_map_new_blocks(spool, fd, writable))
        return true;
    int cause = errno;
    ct_spool_close(spool);
    errno = cause;
    return false;
}

uint64_t ct_spool_read_word(int fd, size_t offset)
{
    uint64_t word = 0;
    ct_sys_read_at(fd, &word, sizeof word, offset);
    return word;
}

bool ct_spool_wants_snapshot(int fd)
{
    struct ct_spike spikes[CT_MOST_SPIKES] = {0};
    ct_sys_read_at(fd, spikes, sizeof spikes, offsetof(struct ct_spool_header, spikes));
    bool is_wanted = false;
    for (size_t i = 0; i < CT_MOST_SPIKES; i++)
        is_wanted |= spikes[i].state == CT_SPIKE_WANTED;
    return is_wanted;
}

void ct_spool_close(struct ct_spool *spool)
{
    for (uint32_t i = 0; spool->blocks && i < spool->block_count; i++)
        ct_sys_unmap(spool->blocks[i].memory, spool->blocks[i].size_bytes);
    if (spool->blocks)
        ct_sys_unmap(spool->blocks, BLOCK_TABLE_BYTES);
    if (spool->header)
        ct_sys_unmap(spool->header, CT_SPOOL_ALIGN_BYTES);
    if (spool->life)
        ct_sys_unmap(spool->life, 1);
    *spool = (struct ct_spool){0};
}

struct spool_visit {
    bool writable;
    ct_spool_visitor *visit;
    void *context;
};

static bool visit_file(int folder_fd, const char *name, void *context)
{
    const struct spool_visit *visit = context;
    int flags = (visit->writable ? O_RDWR : O_RDONLY) | O_NOFOLLOW;
    int fd = strlen(name) == FILE_NAME_LENGTH ? ct_sys_open_at(folder_fd, name, flags) : -1;
    if (fd < 0)
        return true;
    struct stat status;
    bool goes_on = !ct_sys_stat(fd, &status) || !S_ISREG(status.st_mode) ||
                   visit->visit(&(struct ct_spool_file){folder_fd, name, fd}, visit->context);
    ct_sys_close(fd);
    return goes_on;
}

bool ct_spool_visit(const char *spool_folder, bool writable, ct_spool_visitor *visit, void *context)
{
    return ct_sys_visit_folder(spool_folder, visit_file, &(struct spool_visit){writable, visit, context}) ||
           errno == ENOENT;
}
