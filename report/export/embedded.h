/* The files in page/, as strings. */
#pragma once

extern const char ct_page_html[]; /* holds @STYLE@, @PROFILE@ and @SCRIPT@, in this order */
extern const char ct_page_style[];
extern const char ct_page_script[]; /* all the scripts, as one */
