/* Fixed-point ratios, since floating point in a program's calls could raise its traps. */
#ifndef MEP_REPORT_RATIO_H
#define MEP_REPORT_RATIO_H

#include "lib/base/compiler.h"

typedef int64_t mep_ratio_t;

#define MEP_RATIO_ONE (INT64_C(1) << 40)

MEP_INLINE mep_ratio_t mep_ratio(int64_t numerator, int64_t denominator)
{
    return (mep_ratio_t)((__int128)numerator * MEP_RATIO_ONE / denominator);
}

MEP_INLINE int64_t mep_ratio_apply(mep_ratio_t ratio, int64_t number)
{
    return (int64_t)((__int128)ratio * number >> __builtin_ctzll(MEP_RATIO_ONE));
}

#endif
