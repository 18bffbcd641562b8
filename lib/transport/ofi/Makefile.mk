libmep_a_SOURCES += \
	lib/transport/ofi/ofi.h \
	lib/transport/ofi/select/budget.c \
	lib/transport/ofi/select/budget.h \
	lib/transport/ofi/select/demand.c \
	lib/transport/ofi/select/demand.h \
	lib/transport/ofi/select/provider.h \
	lib/transport/ofi/select/selector.c \
	lib/transport/ofi/select/selector.h \
	lib/transport/ofi/select/subnet.c \
	lib/transport/ofi/select/subnet.h \
	lib/transport/ofi/select/survey.c \
	lib/transport/ofi/select/survey.h

if HAVE_LIBFABRIC
libmep_a_SOURCES += \
	lib/transport/ofi/address_table.c \
	lib/transport/ofi/address_table.h \
	lib/transport/ofi/channel.c \
	lib/transport/ofi/channel.h \
	lib/transport/ofi/channel_internal.h \
	lib/transport/ofi/channel_open.c \
	lib/transport/ofi/channel_transfer.c \
	lib/transport/ofi/link.c \
	lib/transport/ofi/negotiate.c \
	lib/transport/ofi/ofi.c \
	lib/transport/ofi/port.c \
	lib/transport/ofi/port.h \
	lib/transport/ofi/rails.c \
	lib/transport/ofi/select/library.c \
	lib/transport/ofi/select/library.h \
	lib/transport/ofi/select/provider.c \
	lib/transport/ofi/startup.h \
	lib/transport/ofi/wireup.c \
	lib/transport/ofi/wireup.h \
	lib/transport/ofi/wireup_check.c \
	lib/transport/ofi/wireup_internal.h
else
libmep_a_SOURCES += lib/transport/ofi/absent.c
endif
