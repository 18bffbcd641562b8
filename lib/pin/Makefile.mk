libmep_a_SOURCES += \
	lib/pin/apply.c \
	lib/pin/apply.h \
	lib/pin/cores.c \
	lib/pin/cores.h \
	lib/pin/decide.c \
	lib/pin/decide.h \
	lib/pin/gpus.c \
	lib/pin/gpus.h \
	lib/pin/mask_exchange.c \
	lib/pin/mask_exchange.h \
	lib/pin/oversubscription.c \
	lib/pin/oversubscription.h \
	lib/pin/places.c \
	lib/pin/places.h \
	lib/pin/plan.c \
	lib/pin/plan.h \
	lib/pin/plan_cores.c \
	lib/pin/plan_devices.c \
	lib/pin/plan_internal.h \
	lib/pin/rank.c \
	lib/pin/rank.h \
	lib/pin/topology.c \
	lib/pin/topology.h \
	lib/pin/watch.c \
	lib/pin/watch.h

if HAVE_HWLOC
libmep_a_SOURCES += lib/pin/hwloc.c
else
libmep_a_SOURCES += lib/pin/hwloc_absent.c
endif
