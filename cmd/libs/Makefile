# Builds OUT/lib and OUT/include. Call it as "make libs", from the top.
OUT ?= ../..
CFLAGS ?= -O2 -fstack-protector-strong
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes
# A program may close a library, but its fork handlers and the strings that it gave out must stay.
LINK = $(CC) -std=gnu11 -D_GNU_SOURCE -Iinclude $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -pthread -fPIC -shared \
	-Wl,-z,nodelete,-z,relro,-z,now,--version-script=exports.map $(LDFLAGS)
TORQUE = libtorque.so.2
DRMAA = libdrmaa.so.1

.PHONY: all headers $(TORQUE) $(DRMAA)

all: headers $(TORQUE) $(DRMAA)

headers:
	install -d '$(OUT)/include'
	install -m 644 include/*.h '$(OUT)/include'

$(TORQUE): helper.c torque.c
$(DRMAA): helper.c drmaa_jobs.c drmaa_lists.c drmaa_session.c drmaa_status.c drmaa_template.c drmaa_wait.c
$(TORQUE) $(DRMAA):
	install -d '$(OUT)/lib'
	$(LINK) -Wl,-soname,$@ -o '$(OUT)/lib/$@' $^
	ln -sf $@ '$(OUT)/lib/$(basename $@)'
