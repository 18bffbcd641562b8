libmep_a_SOURCES += \
	lib/report/arrival.c \
	lib/report/arrival.h \
	lib/report/charts.c \
	lib/report/clock.c \
	lib/report/clock.h \
	lib/report/counters.c \
	lib/report/counters.h \
	lib/report/digest.c \
	lib/report/file.c \
	lib/report/findings.c \
	lib/report/html.c \
	lib/report/json.c \
	lib/report/print.h \
	lib/report/report.c \
	lib/report/report.h \
	lib/report/schema.c \
	lib/report/schema.h \
	lib/report/spread.c \
	lib/report/spread.h \
	lib/report/symbols.c \
	lib/report/symbols.h \
	lib/report/text.c \
	lib/report/totals.c \
	lib/report/totals.h \
	lib/report/units.c \
	lib/report/units.h
