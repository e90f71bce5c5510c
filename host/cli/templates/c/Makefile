CC = wasmpi cc
CFLAGS = -O2 -Wall -Wextra
RANKS = 4

@NAME@.wasm: $(wildcard *.c *.h)
	$(CC) $(CFLAGS) $(filter %.c,$^) -o $@

run check: @NAME@.wasm
	wasmpi $@ -n $(RANKS) $<

clean:
	rm -f @NAME@.wasm

.PHONY: run check clean
