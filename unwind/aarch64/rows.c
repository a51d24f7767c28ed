/* Reads the CFA, x29 and x30 from an unwind table, in the forms that compilers write. libunwind 1.6 will not do here:
 * it rejects any function that signs its return address, and Debian's opens and maps the module's file at every
 * question, through calls at which the thread can be cancelled. */
#include "common/base/find_object.h"
#include "unwind/fdes.h"
#include "unwind/row.h"

enum {
    MOST_REMEMBERED = 4,
    /* Encodings of pointers. */
    FORMAT_MASK = 0x07,
    FORMAT_4_BYTES = 0x03,
    RELATIVE = 0x10,
};

enum operation {
    NOP = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2,
    ADVANCE_4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEFINE_CFA,
    DEFINE_CFA_REGISTER,
    DEFINE_CFA_OFFSET,
    DEFINE_CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SIGNED,
    TOGGLE_SIGNED = 0x2D,
    /* These hold their first operand in the low bits. */
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xC0,
};

struct cfi_state {
    uint64_t cfa_register;
    uint64_t cfa_offset;
    struct save {
        enum ct_where where;
        int64_t offset;
    } saves[2]; /* of x29 and x30 */
};

struct cfi_machine {
    uintptr_t address; /* of the instruction that the state describes */
    uint64_t code_unit;
    int64_t data_unit;
    unsigned lsda_encoding;
    struct cfi_state state;
    struct cfi_state remembered[MOST_REMEMBERED];
    unsigned remembered_count;
};

static uintptr_t read_pointer(struct ct_table_bytes *bytes, unsigned encoding)
{
    uintptr_t base = encoding & RELATIVE ? (uintptr_t)bytes->next : 0;
    uintptr_t value = (encoding & FORMAT_MASK) == FORMAT_4_BYTES ? (uintptr_t)(int32_t)ct_table_fixed(bytes, 4)
                                                                 : ct_table_fixed(bytes, 8);
    return value ? base + value : 0;
}

static void set_save(struct cfi_machine *machine, uint64_t number, enum ct_where where, uint64_t units)
{
    if (number == CT_DWARF_FP || number == CT_DWARF_RETURN)
        machine->state.saves[number - CT_DWARF_FP] = (struct save){where, (int64_t)(units * machine->data_unit)};
}

/* Returns false at an operation that it does not know. */
static bool perform_next(struct cfi_machine *machine, struct ct_table_bytes *program)
{
    unsigned code = ct_table_fixed(program, 1);
    enum operation operation = code >= ADVANCE ? code & RESTORE : code;
    bool names_register = (operation >= OFFSET_EXTENDED && operation <= REGISTER) || operation == DEFINE_CFA ||
                          operation == DEFINE_CFA_REGISTER || operation == EXPRESSION ||
                          operation == OFFSET_EXTENDED_SIGNED;
    uint64_t first = names_register ? ct_table_leb(program, false) : code % ADVANCE;
    switch (operation) {
    case NOP:
    case TOGGLE_SIGNED: /* whoever reads a return address strips it anyway */
        return true;
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
    case ADVANCE:
        machine->address += machine->code_unit *
                            (operation == ADVANCE ? first : ct_table_fixed(program, 1U << (operation - ADVANCE_1)));
        return true;
    case OFFSET:
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SIGNED:
        set_save(machine, first, CT_WHERE_CFA_RELATIVE, ct_table_leb(program, operation == OFFSET_EXTENDED_SIGNED));
        return true;
    case RESTORE: /* at a function's entry nothing is saved */
    case RESTORE_EXTENDED:
    case SAME_VALUE:
    case UNDEFINED:
        set_save(machine, first, operation == UNDEFINED ? CT_WHERE_UNDEFINED : CT_WHERE_UNCHANGED, 0);
        return true;
    case REGISTER:
        set_save(machine, first, CT_WHERE_REGISTER, ct_table_leb(program, false));
        return true;
    case EXPRESSION: /* these two are for SVE, whose frames have no fixed size */
        ct_table_block(program);
        set_save(machine, first, CT_WHERE_EXPRESSION, 0);
        return true;
    case DEFINE_CFA_EXPRESSION:
        ct_table_block(program);
        machine->state.cfa_register = CT_DWARF_REGISTERS;
        return true;
    case REMEMBER_STATE:
        if (machine->remembered_count == MOST_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = machine->state;
        return true;
    case RESTORE_STATE:
        if (!machine->remembered_count)
            return false;
        machine->state = machine->remembered[--machine->remembered_count];
        return true;
    case DEFINE_CFA:
    case DEFINE_CFA_REGISTER:
    case DEFINE_CFA_OFFSET:
        if (operation != DEFINE_CFA_OFFSET)
            machine->state.cfa_register = first;
        if (operation != DEFINE_CFA_REGISTER)
            machine->state.cfa_offset = ct_table_leb(program, false);
        return true;
    }
    return false;
}

static bool run_until(struct cfi_machine *machine, struct ct_table_bytes program, uintptr_t address)
{
    while (program.next < program.end && machine->address <= address)
        if (!perform_next(machine, &program))
            return false;
    return true;
}

static bool run_common_part(struct cfi_machine *machine, struct ct_table_bytes record)
{
    if (ct_table_fixed(&record, 4) != 0 || !ct_table_fixed(&record, 1) || ct_table_fixed(&record, 1) != 'z')
        return false;
    const uint8_t *letters = record.next;
    while (ct_table_fixed(&record, 1))
        continue;
    machine->code_unit = ct_table_leb(&record, false);
    machine->data_unit = (int64_t)ct_table_leb(&record, true);
    if (ct_table_fixed(&record, 1) != CT_DWARF_RETURN)
        return false;
    struct ct_table_bytes data = ct_table_block(&record);
    for (; *letters == 'P' || *letters == 'L'; letters++) {
        unsigned encoding = ct_table_fixed(&data, 1);
        if (*letters == 'P')
            read_pointer(&data, encoding);
        else
            machine->lsda_encoding = encoding;
    }
    return run_until(machine, record, UINTPTR_MAX);
}

bool ct_cpu_find_row(uintptr_t address, struct ct_row *row, struct ct_container *container)
{
    struct dl_find_object object;
    struct ct_fde_index index =
        ct_fde_index_at(_dl_find_object((void *)address, &object) == 0 ? object.dlfo_eh_frame : NULL);
    size_t count = ct_fdes_up_to(index, address);
    struct ct_fde fde = count ? ct_fde_at(index, count - 1) : (struct ct_fde){0};
    struct cfi_machine machine = {.address = fde.start,
                                  .state.saves = {{.where = CT_WHERE_UNCHANGED}, {.where = CT_WHERE_UNCHANGED}}};
    if (address >= fde.end || !run_common_part(&machine, fde.common) || !run_until(&machine, fde.program, address))
        return false;
    *container = (struct ct_container){fde.start, fde.end, read_pointer(&fde.data, machine.lsda_encoding)};
    row->where[CT_COLUMN_CFA_REGISTER] = CT_WHERE_REGISTER;
    row->value[CT_COLUMN_CFA_REGISTER] = machine.state.cfa_register;
    row->value[CT_COLUMN_CFA_OFFSET] = machine.state.cfa_offset;
    for (unsigned number = CT_DWARF_FP; number <= CT_DWARF_RETURN; number++) {
        row->where[number] = (char)machine.state.saves[number - CT_DWARF_FP].where;
        row->value[number] = machine.state.saves[number - CT_DWARF_FP].offset;
    }
    return true;
}

/* No other library's layout is involved. */
bool ct_cpu_check_rows(void)
{
    return true;
}
