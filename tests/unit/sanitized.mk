# Builds lib/ and a unit test under one sanitizer. tests/lib/unit.sh calls this when a case first
# needs the test, so a new test is listed nowhere.

VPATH = $(SRCDIR)
SANITIZE_thread = -fsanitize=thread -DUNIT_THREAD_SANITIZER=1
SANITIZE_address = -fsanitize=address,undefined -fno-sanitize-recover=all
FLAGS = -std=c11 -D_GNU_SOURCE -DMEP_DEBUG=1 -pthread -I$(SRCDIR) -I$(SRCDIR)/include -I$(BUILDDIR) -MMD -MP \
	$(CPPFLAGS) $(CFLAGS) $(SANITIZE_$(SANITIZER))

# gcc warns that ThreadSanitizer ignores fences. Those in lib/ order no plain access, and
# tests/model checks them.
SANITIZE_thread += $(shell $(CC) -Werror -Wtsan -E -xc /dev/null >/dev/null 2>&1 && echo -Wno-tsan)

OBJECTS = $(patsubst %.c,$(OUT)/%.o,$(filter %.c,$(SOURCES)))

$(OUT)/unit/%: tests/unit/%.c $(OUT)/libmep.a
	mkdir -p $(@D)
	$(CC) $(FLAGS) -MF $@.d -o $@ $< $(OUT)/libmep.a -ldl -lm

$(OUT)/libmep.a: $(OBJECTS)
	rm -f $@
	ar rcs $@ $(OBJECTS)

$(OUT)/%.o: %.c
	mkdir -p $(@D)
	$(CC) $(FLAGS) -c -o $@ $<

-include $(wildcard $(OBJECTS:.o=.d) $(OUT)/unit/*.d)
