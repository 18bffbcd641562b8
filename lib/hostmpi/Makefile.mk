libmep_a_SOURCES += \
	lib/hostmpi/offload.c \
	lib/hostmpi/offload.h \
	lib/hostmpi/steer.c \
	lib/hostmpi/steer.h \
	lib/hostmpi/trial.c \
	lib/hostmpi/trial.h
