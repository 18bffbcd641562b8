/* Contracts, which a build with --enable-debug checks. Other builds only compile them. */
#ifndef MEP_BASE_ASSERT_H
#define MEP_BASE_ASSERT_H

#include "lib/base/log.h"

#ifndef MEP_DEBUG
#define MEP_DEBUG 0
#endif

/* Aborts, so that there is a core file or a backtrace. `condition` must have no side effects. */
#define MEP_ASSERT(condition)                                                                \
    (MEP_DEBUG && !(condition) ? mep_assert_failed(__FILE__, __LINE__, __func__, #condition) \
                               : (void)0)

#endif
