#include "report/export/embedded.h"

#define FILE_BYTES(name) ".incbin \"report/export/page/" name "\"\n"
#define STRING(symbol, bytes)                                                                                          \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" bytes ".byte 0\n.popsection")

STRING(ct_page_html, FILE_BYTES("page.html"));
STRING(ct_page_style, FILE_BYTES("page.css"));
// clang-format off
STRING(ct_page_script,
       FILE_BYTES("common.js") FILE_BYTES("profile.js") FILE_BYTES("address.js") FILE_BYTES("search.js")
       FILE_BYTES("rows.js") FILE_BYTES("table.js") FILE_BYTES("slowest.js") FILE_BYTES("source.js")
       FILE_BYTES("tooltip.js") FILE_BYTES("frames.js") FILE_BYTES("flame.js") FILE_BYTES("histogram.js")
       FILE_BYTES("details.js") FILE_BYTES("main.js"));
// clang-format on
