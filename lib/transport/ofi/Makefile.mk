libmep_a_SOURCES += \
	lib/transport/ofi/budget.c \
	lib/transport/ofi/budget.h \
	lib/transport/ofi/ofi.h \
	lib/transport/ofi/packet.c \
	lib/transport/ofi/packet.h \
	lib/transport/ofi/provider.h \
	lib/transport/ofi/selector.c \
	lib/transport/ofi/selector.h \
	lib/transport/ofi/steer.c \
	lib/transport/ofi/steer.h \
	lib/transport/ofi/subnet.c \
	lib/transport/ofi/subnet.h \
	lib/transport/ofi/survey.c \
	lib/transport/ofi/survey.h \
	lib/transport/ofi/trial.c \
	lib/transport/ofi/trial.h

if HAVE_LIBFABRIC
libmep_a_SOURCES += \
	lib/transport/ofi/channel.c \
	lib/transport/ofi/channel.h \
	lib/transport/ofi/channel_open.c \
	lib/transport/ofi/channel_parts.h \
	lib/transport/ofi/check.c \
	lib/transport/ofi/directory.c \
	lib/transport/ofi/directory.h \
	lib/transport/ofi/directory_parts.h \
	lib/transport/ofi/library.c \
	lib/transport/ofi/library.h \
	lib/transport/ofi/link.c \
	lib/transport/ofi/ofi.c \
	lib/transport/ofi/port.c \
	lib/transport/ofi/port.h \
	lib/transport/ofi/provider.c \
	lib/transport/ofi/rails.c \
	lib/transport/ofi/roster.c \
	lib/transport/ofi/roster.h \
	lib/transport/ofi/start.h \
	lib/transport/ofi/terms.c \
	lib/transport/ofi/transfer.c
else
libmep_a_SOURCES += lib/transport/ofi/absent.c
endif
