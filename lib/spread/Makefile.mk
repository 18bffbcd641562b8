libmep_a_SOURCES += \
	lib/spread/board.c \
	lib/spread/board.h \
	lib/spread/change.c \
	lib/spread/change.h \
	lib/spread/choose.c \
	lib/spread/choose.h \
	lib/spread/churn.c \
	lib/spread/churn.h \
	lib/spread/host_rule.c \
	lib/spread/host_rule.h \
	lib/spread/number.h \
	lib/spread/policy.c \
	lib/spread/policy.h \
	lib/spread/registry.c \
	lib/spread/registry.h \
	lib/spread/router.c \
	lib/spread/router.h \
	lib/spread/rule.h \
	lib/spread/samples.c \
	lib/spread/samples.h \
	lib/spread/spreader.c \
	lib/spread/spreader.h \
	lib/spread/tally.h
