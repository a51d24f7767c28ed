#include "report/view/analysis.h"

bool ct_analysis_run(struct ct_analysis *analysis, struct ct_sink *sink, GError **error)
{
    if (!ct_replay(analysis->trace, (struct ct_sink *[]){sink, NULL}, &analysis->totals, error))
        return false;
    ct_findings_draw(&analysis->findings, analysis->trace, &analysis->totals);
    return true;
}

void ct_analysis_clear(struct ct_analysis *analysis)
{
    ct_totals_clear(&analysis->totals);
    ct_findings_clear(&analysis->findings);
}
