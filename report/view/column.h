/* A view's rows are structs of its own, called items. A column says how to read one typed value from an item. */
#pragma once

#include "report/reduce/sink.h"

enum ct_type {
    CT_TYPE_TEXT,
    CT_TYPE_COUNT,
    CT_TYPE_ID,      /* a number that identifies something, and is not an amount */
    CT_TYPE_INTEGER, /* likewise, with a sign */
    CT_TYPE_DURATION,
    CT_TYPE_INSTANT, /* ns from the trace's start */
    CT_TYPE_SHARE,   /* ns, to be shown as a percentage of all self time, or of all CPU time under --weight cpu */
    CT_TYPE_FLAG,
    CT_TYPE_CHANGE,  /* ns, with a sign */
    CT_TYPE_PERCENT, /* in thousandths, with a sign */
};

struct ct_cell {
    bool known;
    bool is_lasting; /* the text outlives the table, so its address can stand for it */
    uint64_t number;
    const char *text; /* any bytes: whoever shows it escapes it */
    bool is_negative;
    char mark;               /* as in struct ct_figure */
    size_t whole_tail_bytes; /* this many bytes at the end are printable, and are never shortened */

    /* The values behind the text, for a format that can nest them. */
    const struct ct_values *arguments_of;
    const struct ct_values *result_of;
};

/* Stands for an unknown value in a uint64_t field. Text and row fields use NULL. */
#define CT_UNKNOWN UINT64_MAX

enum ct_column_trait {
    CT_ON_REQUEST = 1 << 0,     /* not among the columns that programs get by default */
    CT_ELASTIC = 1 << 1,        /* a name, which can be shortened to fit */
    CT_INDENTED = 1 << 2,       /* by the item's depth */
    CT_REMARK = 1 << 3,         /* mostly empty, and reads as an addition to the column before it */
    CT_DETAIL = 1 << 4,         /* long: people get it on a line of its own */
    CT_FROM_DURATIONS = 1 << 5, /* needs the histograms */
    CT_SPILLS = 1 << 6,         /* in a narrow terminal it is a CT_DETAIL */
    CT_CLIPPED = 1 << 7,        /* a text that loses its end at the edge of a terminal */
};

struct ct_column {
    const char *name;    /* "group.member" is a member of a group */
    const char *heading; /* for people; NULL if the name will do */
    enum ct_type type;
    unsigned traits;
    struct ct_cell (*read)(const void *field);
    size_t offset;
};

/* Readers of a uint64_t, an int64_t (INT64_MIN if unknown), a const char * and a bool. */
struct ct_cell ct_read_number(const void *field);
struct ct_cell ct_read_signed(const void *field);
struct ct_cell ct_read_text(const void *field);
struct ct_cell ct_read_flag(const void *field);

/* The same for a const char * that lives as long as the table, such as a name to be shortened. */
struct ct_cell ct_read_lasting_text(const void *field);

/* A number that people are warned about. Programs get only the number. */
struct ct_figure {
    uint64_t number;
    char mark; /* 0, '~' for a time from samples, '+' for a count that lacks counted calls, or ' ' to line up with it */
};

struct ct_cell ct_read_figure(const void *field);

static inline struct ct_figure ct_time_figure(uint64_t ns, bool is_estimate)
{
    return (struct ct_figure){ns, is_estimate ? '~' : 0};
}

/* Readers of a struct ct_function_row *. No name is demangled, and no debug info opened, until a cell is read. */
struct ct_cell ct_read_name(const void *field);
struct ct_cell ct_read_signature(const void *field);
struct ct_cell ct_read_symbol(const void *field);
struct ct_cell ct_read_module(const void *field);
struct ct_cell ct_read_file(const void *field);
struct ct_cell ct_read_line(const void *field);

/* The cells that identify a thread and its process. */
struct ct_identity {
    const char *host;
    uint64_t pid;
    const char *process;
    uint64_t process_number;
    uint64_t tid;
    const char *thread;
};

struct ct_identity ct_identity_of(const struct ct_stream *stream);

static inline struct ct_cell ct_column_read(const struct ct_column *column, const void *item)
{
    return column->read((const char *)item + column->offset);
}

/* These build lists of columns. The view names the struct of its rows column_item, with a typedef. */
#define CT_COLUMN(name_, heading_, type_, read_, member, traits_)                                                      \
    {                                                                                                                  \
        name_, heading_, CT_TYPE_##type_, traits_, read_, offsetof(column_item, member)                                \
    }
#define CT_NUMBER(name, heading, type, member) CT_COLUMN(name, heading, type, ct_read_number, member, 0)
#define CT_FIGURE(name, heading, type, member) CT_COLUMN(name, heading, type, ct_read_figure, member, 0)
#define CT_TEXT(name, heading, member, traits) CT_COLUMN(name, heading, TEXT, ct_read_text, member, traits)
#define CT_SHARE(name, heading, member) CT_COLUMN(name, heading, SHARE, ct_read_number, member, CT_ON_REQUEST)
#define CT_PROCESS_NUMBER_COLUMN CT_COLUMN("process_number", "#", ID, ct_read_number, who.process_number, CT_ON_REQUEST)

/* What identifies a function. file_traits goes to the columns that need debug info. */
#define CT_FUNCTION_COLUMNS(member, name_traits, file_traits)                                                          \
    CT_COLUMN("name", "function", TEXT, ct_read_name, member, CT_ELASTIC | (name_traits)),                             \
        CT_COLUMN("signature", NULL, TEXT, ct_read_signature, member, CT_ELASTIC | CT_ON_REQUEST),                     \
        CT_COLUMN("symbol", NULL, TEXT, ct_read_symbol, member, CT_ELASTIC),                                           \
        CT_COLUMN("module", NULL, TEXT, ct_read_module, member, 0),                                                    \
        CT_COLUMN("file", NULL, TEXT, ct_read_file, member, file_traits),                                              \
        CT_COLUMN("line", NULL, ID, ct_read_line, member, file_traits)
