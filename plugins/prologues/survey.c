#include "plugins/prologues/survey.h"

#include "common/base/cpu/x86_64/encoding.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum {
    LEA = 0x8D,
    RSP = 4,
    MOST_COLD_PARTS = 8,
};

/* What leads to an address. */
enum mark {
    CALLED = 1, /* or its address is taken */
    JUMPED_TO = 2,
    /* By a jump that no tail call could be: a conditional one, or one that leaves the red zone live. Without
     * JUMPED_TO, by what may be an entry of a table. */
    ENTERED_MIDWAY = 4,
    LOOPED_TO = 8, /* from the routine that starts there */
};

struct code_sweep {
    const struct ct_survey *survey;
    ZydisDecoder decoder;
};

static bool holds(struct ct_range range, uintptr_t address, size_t size_bytes)
{
    return address >= range.low && address < range.high && size_bytes <= range.high - address;
}

static const struct ct_range *segment_of(const struct ct_survey *survey, uintptr_t address)
{
    for (size_t i = 0; i < survey->segment_count; i++)
        if (holds(survey->segments[i], address, 1))
            return &survey->segments[i];
    return NULL;
}

static bool is_code(const struct ct_survey *survey, uintptr_t address)
{
    const struct ct_range *segment = holds(survey->module, address, 1) ? segment_of(survey, address) : NULL;
    return segment && survey->is_code[segment - survey->segments];
}

static void mark(const struct ct_survey *survey, uintptr_t address, unsigned marks)
{
    size_t offset = address - survey->module.low;
    if (holds(survey->module, address, 1))
        survey->marks[offset / 2] |= marks << offset % 2 * 4;
}

static unsigned marks_at(const struct ct_survey *survey, uintptr_t address)
{
    size_t offset = address - survey->module.low;
    return survey->marks[offset / 2] >> offset % 2 * 4 & 15;
}

static struct ct_range range_of(const struct ct_routine *routine)
{
    return (struct ct_range){routine->start, routine->start + routine->size_bytes};
}

static bool decode(const struct code_sweep *sweep, uintptr_t address, uintptr_t end,
                   ZydisDecodedInstruction *instruction)
{
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeInstruction(&sweep->decoder, NULL, (const void *)address, end - address, instruction));
}

/* Our own parser is several times as fast as Zydis, and knows all that compilers emit. For what it does not know, which
 * is never a branch, the length is enough. It takes no bound, so it is not given a segment's last bytes. */
static bool parse(const struct code_sweep *sweep, uintptr_t address, const struct ct_range *segment,
                  struct ct_x86_fields *fields)
{
    uint8_t last_bytes[2 * ZYDIS_MAX_INSTRUCTION_LENGTH];
    const uint8_t *bytes = (const uint8_t *)address;
    if (!holds(*segment, address, sizeof last_bytes))
        bytes = memcpy(memset(last_bytes, 0, sizeof last_bytes), bytes, segment->high - address);
    ct_x86_parse(bytes, fields);
    ZydisDecodedInstruction instruction;
    if (!fields->length && decode(sweep, address, segment->high, &instruction))
        *fields = (struct ct_x86_fields){.length = instruction.length, .map = CT_X86_MAP_0F38};
    return fields->length;
}

enum branch {
    NO_BRANCH,
    CALL,
    JUMP,
    CONDITIONAL_JUMP,
    COMPUTED_JUMP,
};

static enum branch branch_of(const struct ct_x86_fields *fields)
{
    uint8_t opcode = fields->opcode;
    if (fields->map != CT_X86_MAP_PLAIN)
        return fields->map == CT_X86_MAP_0F && (opcode & 0xF0) == 0x80 ? CONDITIONAL_JUMP : NO_BRANCH;
    bool is_xbegin = opcode == 0xC7 && (fields->reg & 7) == 7;
    if ((opcode & 0xF0) == 0x70 || (opcode & 0xFC) == 0xE0 || is_xbegin)
        return CONDITIONAL_JUMP;
    if (opcode == 0xFF && (fields->reg & 7) == 4 && !fields->is_rip_relative)
        return COMPUTED_JUMP;
    return opcode == 0xE8 ? CALL : opcode == 0xE9 || opcode == 0xEB ? JUMP : NO_BRANCH;
}

/* From the start of the routine that holds an address, or of the gap before the first, to the start of the next. */
static struct ct_range surroundings_of(const struct ct_survey *survey, uintptr_t address)
{
    size_t before = 0;
    for (size_t after = survey->count; before < after;) {
        size_t middle = before + (after - before) / 2;
        if (survey->routines[middle].start <= address)
            before = middle + 1;
        else
            after = middle;
    }
    return (struct ct_range){before ? survey->routines[before - 1].start : 0,
                             before < survey->count ? survey->routines[before].start : UINTPTR_MAX};
}

/* The other routines that a table has led to since it last led to its own. */
struct strays {
    struct ct_range ranges[MOST_COLD_PARTS];
    size_t count;
};

static bool may_be_cold_part(const struct ct_survey *survey, struct strays *strays, uintptr_t target)
{
    for (size_t i = strays->count; i--;)
        if (holds(strays->ranges[i], target, 1))
            return true;
    if (strays->count == MOST_COLD_PARTS)
        return false;
    strays->ranges[strays->count++] = surroundings_of(survey, target);
    return true;
}

/* A switch's table holds distances from the table's own start. Tables of whole addresses are found in the data.
 * An entry that leads out of the routine is a case in its cold part, or else lies past the end of the table. Tables
 * follow each other by the thousand, and those of other routines give themselves away by leading all over the code. */
static void mark_table(const struct ct_survey *survey, const struct ct_routine *routine, uintptr_t table)
{
    const struct ct_range *segment = segment_of(survey, table);
    struct strays strays = {0};
    for (uintptr_t entry = table; segment && holds(*segment, entry, sizeof(int32_t)); entry += sizeof(int32_t)) {
        int32_t distance;
        memcpy(&distance, (const void *)entry, sizeof distance);
        uintptr_t target = table + distance;
        bool is_own = holds(range_of(routine), target, 1);
        if (is_own)
            strays.count = 0;
        else if (!is_code(survey, target) || !may_be_cold_part(survey, &strays, target))
            return;
        mark(survey, target, is_own ? LOOPED_TO : ENTERED_MIDWAY);
    }
}

/* What a first pass over a routine finds. */
struct traits {
    bool has_computed_jump;
    bool uses_red_zone;
    bool leaves_by_jump;
    bool names_own_label;
};

static void mark_branch(const struct ct_survey *survey, const struct ct_routine *routine, uintptr_t target,
                        enum branch branch, struct traits *traits)
{
    if (branch == CALL) {
        mark(survey, target, CALLED);
    } else if (holds(range_of(routine), target, 1)) {
        /* Only the first bytes matter, and most of the marks then stay untouched. */
        if (target - routine->start < CT_MOST_MOVED_BYTES)
            mark(survey, target, LOOPED_TO);
    } else {
        traits->leaves_by_jump = true;
        mark(survey, target, JUMPED_TO | (branch != JUMP || traits->uses_red_zone ? ENTERED_MIDWAY : 0));
    }
}

/* Returns false if some of the routine is no code. With known traits, it also marks what depends on them. */
static bool sweep_routine(const struct code_sweep *sweep, const struct ct_routine *routine, struct traits *traits)
{
    const struct ct_survey *survey = sweep->survey;
    bool has_tables = traits->has_computed_jump;
    const struct ct_range *segment = routine->size_bytes ? segment_of(survey, routine->start) : NULL;
    uintptr_t at = routine->start;
    for (struct ct_x86_fields fields; at < range_of(routine).high;) {
        if (!parse(sweep, at, segment, &fields))
            return false;
        at += fields.length;
        enum branch branch = branch_of(&fields);
        if (branch != NO_BRANCH && branch != COMPUTED_JUMP) {
            mark_branch(survey, routine, at + fields.immediate, branch, traits);
            continue;
        }
        uintptr_t constant = fields.is_rip_relative ? at + fields.displacement : (uintptr_t)fields.immediate;
        if (is_code(survey, constant)) {
            mark(survey, constant, CALLED);
            traits->names_own_label |= constant != routine->start && holds(range_of(routine), constant, 1);
        }
        if (has_tables && fields.is_rip_relative && fields.opcode == LEA)
            mark_table(survey, routine, constant);
        traits->has_computed_jump |= branch == COMPUTED_JUMP;
        traits->uses_red_zone |= fields.has_base && fields.base == RSP && fields.displacement < 0;
    }
    return at == range_of(routine).high;
}

static void sweep_code(const struct code_sweep *sweep, struct ct_routine *routine)
{
    struct traits traits = {0};
    bool is_whole = sweep_routine(sweep, routine, &traits);
    if (is_whole && (traits.has_computed_jump || (traits.uses_red_zone && traits.leaves_by_jump)))
        sweep_routine(sweep, routine, &traits);
    if (routine->outcome != CT_PATCH_UNDECIDED)
        return;
    if (!is_whole)
        routine->outcome = CT_PATCH_NOT_UNDERSTOOD;
    /* Such a jump goes to a distance from a label, which may be any of the routine's instructions. */
    else if (traits.has_computed_jump && traits.names_own_label)
        routine->outcome = CT_PATCH_JUMP_INTO;
}

/* The module has been relocated, so its tables of functions and labels hold their addresses. */
static void sweep_data(const struct ct_survey *survey, struct ct_range data)
{
    for (const uintptr_t *word = (const uintptr_t *)((data.low + sizeof *word - 1) & -sizeof *word);
         (uintptr_t)(word + 1) <= data.high; word++)
        if (is_code(survey, *word))
            mark(survey, *word, CALLED);
}

static bool is_padding(const ZydisDecodedInstruction *instruction)
{
    return instruction->mnemonic == ZYDIS_MNEMONIC_NOP || instruction->mnemonic == ZYDIS_MNEMONIC_INT3;
}

static bool ends_flow(const ZydisDecodedInstruction *instruction)
{
    return instruction->mnemonic == ZYDIS_MNEMONIC_JMP || instruction->mnemonic == ZYDIS_MNEMONIC_RET;
}

/* Whoever handles a trap or a system call may look at its address. */
static bool must_stay(const ZydisDecodedInstruction *instruction)
{
    static const ZydisMnemonic FIXED[] = {ZYDIS_MNEMONIC_SYSCALL, ZYDIS_MNEMONIC_INT, ZYDIS_MNEMONIC_INT3,
                                          ZYDIS_MNEMONIC_UD2,     ZYDIS_MNEMONIC_HLT, ZYDIS_MNEMONIC_XBEGIN};
    for (size_t i = 0; i < sizeof FIXED / sizeof *FIXED; i++)
        if (instruction->mnemonic == FIXED[i])
            return true;
    return false;
}

/* limit is where the next routine starts. A short one can borrow the padding up to there. */
static enum ct_patch_outcome cover(const struct code_sweep *sweep, struct ct_routine *routine, uintptr_t limit)
{
    uintptr_t first = routine->start + routine->patch_offset;
    uintptr_t at = first;
    for (bool has_ended = false; at < first + CT_JUMP_BYTES;) {
        ZydisDecodedInstruction instruction;
        bool is_beyond = at >= range_of(routine).high;
        if (at >= limit || !decode(sweep, at, limit, &instruction) || (is_beyond && !has_ended) ||
            (has_ended && !is_padding(&instruction)))
            return routine->size_bytes < routine->patch_offset + (unsigned)CT_JUMP_BYTES ? CT_PATCH_TOO_SHORT
                                                                                         : CT_PATCH_JUMP_INTO;
        at += instruction.length;
        /* A callee has to return to code that is still there. */
        if (!has_ended &&
            (must_stay(&instruction) || (instruction.mnemonic == ZYDIS_MNEMONIC_CALL && at < first + CT_JUMP_BYTES)))
            return CT_PATCH_NOT_MOVABLE;
        has_ended |= ends_flow(&instruction);
    }
    routine->covered_bytes = at - first;
    return CT_PATCH_MOVED;
}

/* Without a name, a cold part is known by how it is entered. */
static bool is_fragment(const struct ct_survey *survey, const struct ct_routine *routine)
{
    if ((routine->is_named && routine->has_fde) || marks_at(survey, routine->start) & CALLED)
        return false;
    for (unsigned offset = 0; offset < routine->size_bytes && offset < CT_MOST_MOVED_BYTES; offset++)
        if (marks_at(survey, routine->start + offset) & ENTERED_MIDWAY)
            return true;
    return false;
}

static enum ct_patch_outcome judge(const struct code_sweep *sweep, struct ct_routine *routine, uintptr_t limit)
{
    const struct ct_survey *survey = sweep->survey;
    if (is_fragment(survey, routine))
        return CT_PATCH_FRAGMENT;
    enum ct_patch_outcome outcome = cover(sweep, routine, limit);
    if (outcome != CT_PATCH_MOVED)
        return outcome;
    /* Each turn of a loop through the first instruction would count as a call. */
    unsigned marks = marks_at(survey, routine->start) & LOOPED_TO;
    for (unsigned offset = 1; offset < routine->patch_offset + routine->covered_bytes; offset++)
        marks |= marks_at(survey, routine->start + offset) & ~ENTERED_MIDWAY;
    return marks ? CT_PATCH_JUMP_INTO : CT_PATCH_MOVED;
}

void ct_survey_module(const struct ct_survey *survey)
{
    struct code_sweep sweep = {.survey = survey};
    ZydisDecoderInit(&sweep.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&sweep.decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
    struct ct_routine *end = survey->routines + survey->count;
    for (struct ct_routine *routine = survey->routines; routine < end; routine++)
        sweep_code(&sweep, routine);
    for (size_t i = 0; i < survey->segment_count; i++)
        sweep_data(survey, survey->segments[i]);
    for (struct ct_routine *routine = survey->routines; routine < end; routine++) {
        uintptr_t limit = segment_of(survey, routine->start)->high;
        if (routine->outcome == CT_PATCH_UNDECIDED)
            routine->outcome =
                judge(&sweep, routine, routine + 1 < end && routine[1].start < limit ? routine[1].start : limit);
    }
}
