# Builds the workloads and the hooks that they are compared under, into the current folder: make -f bench/Makefile
# Needs Debian's duktape-dev, nlohmann-json3-dev and libstb-dev.
VPATH := $(dir $(lastword $(MAKEFILE_LIST)))workloads
DUKTAPE := /usr/share/duktape
FLAGS := -O2 -g -finstrument-functions

all: duktape json png floor.so count.so costs
costs: steps-instrumented steps-plain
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

%.so: %.c
	gcc -O2 -shared -fPIC $< -o $@
