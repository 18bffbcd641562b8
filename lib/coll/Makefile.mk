libmep_a_SOURCES += \
	lib/coll/actions.c \
	lib/coll/actions.h \
	lib/coll/allgather.c \
	lib/coll/allreduce.c \
	lib/coll/alltoall.c \
	lib/coll/bcast.c \
	lib/coll/blocks.h \
	lib/coll/bounce.h \
	lib/coll/coll.h \
	lib/coll/gather.c \
	lib/coll/group.c \
	lib/coll/group.h \
	lib/coll/kernels.c \
	lib/coll/kernels.h \
	lib/coll/neighbours.c \
	lib/coll/pair_kernels.c \
	lib/coll/pipeline.c \
	lib/coll/pipeline.h \
	lib/coll/reduce.c \
	lib/coll/reduce_scatter.c \
	lib/coll/reducer.h \
	lib/coll/ring.c \
	lib/coll/scan.c \
	lib/coll/schedule.c \
	lib/coll/schedule.h \
	lib/coll/team.h
