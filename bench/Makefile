# Builds the workloads and the hooks that they are compared under, into the current folder: make -f bench/Makefile
# Needs Debian's duktape-dev, nlohmann-json3-dev and libstb-dev.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
VPATH := $(HERE)workloads
PYTHON ?= python3
DUKTAPE := /usr/share/duktape
FLAGS := -O2 -g -finstrument-functions

all: duktape json png floor.so count.so costs
costs: steps-instrumented steps-plain forks recursion starts threads pauses-4 pauses-200000
.PHONY: all costs

duktape: duktape.c
	gcc $(FLAGS) -I$(DUKTAPE) $< $(DUKTAPE)/duktape.c -o $@ -lm

json: json.cc
	g++ $(FLAGS) $< -o $@

png: png.c
	gcc $(FLAGS) $< -o $@ -lm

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
