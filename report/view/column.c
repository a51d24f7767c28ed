#include "report/view/column.h"

static struct ct_cell text_cell(const char *text)
{
    return (struct ct_cell){.known = text != NULL, .text = text};
}

static struct ct_cell describe(const void *field, const char *(*property)(struct ct_function_row *))
{
    struct ct_function_row *row = *(struct ct_function_row *const *)field;
    struct ct_cell cell = text_cell(row ? property(row) : NULL);
    cell.is_lasting = cell.known;
    return cell;
}

struct ct_cell ct_read_number(const void *field)
{
    uint64_t number = *(const uint64_t *)field;
    return (struct ct_cell){.known = number != CT_UNKNOWN, .number = number};
}

struct ct_cell ct_read_figure(const void *field)
{
    const struct ct_figure *figure = field;
    struct ct_cell cell = ct_read_number(&figure->number);
    cell.mark = figure->mark;
    return cell;
}

struct ct_cell ct_read_signed(const void *field)
{
    int64_t number = *(const int64_t *)field;
    return (struct ct_cell){.known = number != INT64_MIN,
                            .number = number < 0 ? -(uint64_t)number : (uint64_t)number,
                            .is_negative = number < 0};
}

struct ct_cell ct_read_text(const void *field)
{
    return text_cell(*(const char *const *)field);
}

struct ct_cell ct_read_lasting_text(const void *field)
{
    struct ct_cell cell = ct_read_text(field);
    cell.is_lasting = cell.known;
    return cell;
}

struct ct_cell ct_read_flag(const void *field)
{
    return (struct ct_cell){.known = true, .number = *(const bool *)field};
}

struct ct_cell ct_read_name(const void *field)
{
    return describe(field, ct_row_name);
}

struct ct_cell ct_read_signature(const void *field)
{
    return describe(field, ct_row_signature);
}

struct ct_cell ct_read_symbol(const void *field)
{
    return describe(field, ct_row_symbol);
}

struct ct_cell ct_read_module(const void *field)
{
    return describe(field, ct_row_module);
}

struct ct_cell ct_read_file(const void *field)
{
    return describe(field, ct_row_file);
}

struct ct_cell ct_read_line(const void *field)
{
    struct ct_function_row *row = *(struct ct_function_row *const *)field;
    uint32_t line = row ? ct_row_line(row) : 0;
    return (struct ct_cell){.known = line != 0, .number = line};
}

struct ct_identity ct_identity_of(const struct ct_stream *stream)
{
    const struct ct_traced_image *image = stream->image;
    return (struct ct_identity){
        .host = image->described ? image->info.host : NULL,
        .pid = image->info.pid ?: CT_UNKNOWN,
        .process = image->described ? image->info.program : NULL,
        .process_number = image->process,
        .tid = stream->info.tid ?: CT_UNKNOWN,
        .thread = *stream->name ? stream->name : NULL,
    };
}
