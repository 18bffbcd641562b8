/* Contracts, which a build with --enable-debug checks. Other builds only compile them. */
#ifndef MEP_BASE_ASSERT_H
#define MEP_BASE_ASSERT_H

#include "lib/base/log.h"

#ifndef MEP_DEBUG
#define MEP_DEBUG 0
#endif

#define MEP_ASSERT(condition)                                                             \
    (MEP_DEBUG && !(condition) ? mep_fatal("%s:%d: assertion failed in %s: %s", __FILE__, \
                                           __LINE__, __func__, #condition)                \
                               : (void)0)

#endif
