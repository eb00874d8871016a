# Builds the two scenario programs into OUT, against stock's headers in STOCK_INCLUDE.
#   loopback   on the system's sockets. For Windows: EXE=.exe LDLIBS='-lws2_32 -static -pthread'
#   simulated  on the rig, whose library is in RIG_DIR
CFLAGS ?= -O1 -g
LDLIBS ?= -ldl -pthread

COMMON := $(patsubst %.c,$(OUT)/%.o,$(wildcard harness/*.c behaviour/*.c contract/*.c faults/*.c))

.PHONY: all loopback simulated
all: loopback simulated
loopback: $(OUT)/loopback$(EXE)
simulated: $(OUT)/simulated

$(OUT)/loopback$(EXE): $(COMMON) $(OUT)/network/loopback.o $(OUT)/network/no_rig.o
	$(CC) $(CFLAGS) $(SANITIZE) $^ $(LDLIBS) -o $@

$(OUT)/simulated: $(COMMON) $(OUT)/network/simulated.o
	$(CC) $(CFLAGS) $(SANITIZE) $^ -L$(RIG_DIR) -Wl,-rpath,$(RIG_DIR) -lenet_rig $(LDLIBS) -o $@

$(OUT)/%.o: %.c $(wildcard harness/*.h) ../rig/rig.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -Wall -Wextra -Werror $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -I$(STOCK_INCLUDE) -c $< -o $@
