EXTRA_DIST += examples/thread_tags.c examples/thread_comms.c examples/thread_world.c
EXTRA_DIST += examples/feature_gather.c examples/halo_exchange.c
EXTRA_DIST += examples/histogram_boosting.c examples/boosting_data.h examples/csv.h
EXTRA_DIST += examples/late_rank.c
