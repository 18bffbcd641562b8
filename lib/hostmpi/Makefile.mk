libmep_a_SOURCES += \
	lib/hostmpi/identify.c \
	lib/hostmpi/identify.h \
	lib/hostmpi/offload.c \
	lib/hostmpi/offload.h \
	lib/hostmpi/probe.c \
	lib/hostmpi/probe.h \
	lib/hostmpi/steer.c \
	lib/hostmpi/steer.h
