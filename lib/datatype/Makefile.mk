libmep_a_SOURCES += \
	lib/datatype/block.h \
	lib/datatype/layout.c \
	lib/datatype/layout.h \
	lib/datatype/pack.c
