# Builds the workloads and the hooks that they are compared under, into the current folder: make -f tests/bench/Makefile
# Needs Debian's duktape-dev, nlohmann-json3-dev and libstb-dev, and for XRay clang and libclang-rt-dev.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
VPATH := $(HERE)workloads
PYTHON ?= python3
DUKTAPE := /usr/share/duktape
WITH_duktape := -I$(DUKTAPE) $(DUKTAPE)/duktape.c
FLAGS := -O2 -g -finstrument-functions
CLANG_FLAGS := -O2 -finstrument-functions-after-inlining
XRAY_FLAGS := -O2 -fxray-instrument -fxray-instruction-threshold=1

all: duktape json png floor.so count.so costs
costs: steps-instrumented steps-plain forks recursion starts threads pauses-4 pauses-200000
.PHONY: all costs

duktape: duktape.c
	gcc $(FLAGS) $< $(WITH_duktape) -o $@ -lm

json: json.cc
	g++ $(FLAGS) $< -o $@

png: png.c
	gcc $(FLAGS) $< -o $@ -lm

# XRay instruments what is left after inlining, so calltime is compared with it on a build that does the same.
%-clang: %.c
	clang $(CLANG_FLAGS) $< $(WITH_$*) -o $@ -lm

%-clang: %.cc
	clang++ $(CLANG_FLAGS) $< -o $@

%-xray: %.c xray.o
	clang $(XRAY_FLAGS) $< $(WITH_$*) xray.o -o $@ -lm

%-xray: %.cc xray.o
	clang++ $(XRAY_FLAGS) $< xray.o -o $@

xray.o: xray.cc
	clang++ -O2 -fno-exceptions -c $< -o $@

steps-%: steps.c step-%.so
	gcc $(FLAGS) $< $(CURDIR)/step-$*.so -o $@

step-instrumented.so: step.c
	gcc $(FLAGS) -shared -fPIC $< -o $@

step-plain.so: step.c
	gcc -O2 -shared -fPIC $< -o $@

forks recursion starts threads: %: %.c probe.h
	gcc $(FLAGS) $< -o $@ -pthread

pauses-%: pauses.c probe.h $(HERE)functions.py
	$(PYTHON) $(HERE)functions.py $* | gcc $(FLAGS) $< -x assembler - -o $@

%.so: %.c
	gcc -O2 -shared -fPIC $< -o $@
