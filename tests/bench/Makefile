# Builds the workloads and the hooks that they are compared under, into the current folder: make -f tests/bench/Makefile
# Needs Debian's duktape-dev, nlohmann-json3-dev, libstb-dev, clang, and for XRay libclang-rt-dev.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
VPATH := $(HERE)workloads
PYTHON ?= python3
DUKTAPE := /usr/share/duktape
WITH_duktape := -I$(DUKTAPE) $(DUKTAPE)/duktape.c
ORDINARY := -O2 -g
FLAGS := $(ORDINARY) -finstrument-functions

all: duktape json png floor.so count.so costs
costs: steps-instrumented steps-plain forks recursion requests starts threads transfers pauses-4 pauses-200000 plain-200000
.PHONY: all costs

# $(call build,ENDING,C COMPILER,C++ COMPILER,FLAGS,OBJECTS) gives the rules for duktapeENDING, jsonENDING and pngENDING.
define build
duktape$1 png$1: %$1: %.c $5
	$2 $4 $$< $$(WITH_$$*) $5 -o $$@ -lm
json$1: json.cc $5
	$3 $4 $$< $5 -o $$@
endef

$(eval $(call build,,gcc,g++,$(FLAGS)))
$(eval $(call build,-gcc-ordinary,gcc,g++,$(ORDINARY)))
$(eval $(call build,-gcc-pads,gcc,g++,$(ORDINARY) -fpatchable-function-entry=5))
$(eval $(call build,-clang-pads,clang,clang++,$(ORDINARY) -fpatchable-function-entry=5))
$(eval $(call build,-clang-hooks,clang,clang++,$(ORDINARY) -finstrument-functions-after-inlining))
$(eval $(call build,-clang-ordinary,clang,clang++,$(ORDINARY)))
$(eval $(call build,-clang-stacks,clang,clang++,$(ORDINARY) -fno-optimize-sibling-calls,touch_stack.o))
$(eval $(call build,-xray,clang,clang++,-O2 -fxray-instrument -fxray-instruction-threshold=1,xray.o))

touch_stack.o: touch_stack.c
	gcc $(ORDINARY) -c $< -o $@

xray.o: xray.cc
	clang++ -O2 -fno-exceptions -c $< -o $@

steps-%: steps.c step-%.so
	gcc $(FLAGS) $< $(CURDIR)/step-$*.so -o $@

step-instrumented.so: step.c
	gcc $(FLAGS) -shared -fPIC $< -o $@

step-plain.so: step.c
	gcc -O2 -shared -fPIC $< -o $@

forks recursion requests starts threads: %: %.c probe.h
	gcc $(FLAGS) $< -o $@ -pthread

transfers: transfers.cc probe.h
	g++ $(FLAGS) $< -o $@

pauses-%: pauses.c probe.h $(HERE)functions.py
	$(PYTHON) $(HERE)functions.py $* | gcc $(FLAGS) $< -x assembler - -o $@

plain-%: pauses.c probe.h $(HERE)functions.py
	$(PYTHON) $(HERE)functions.py $* plain | gcc $(ORDINARY) $< -x assembler - -o $@

%.so: %.c
	gcc -O2 -shared -fPIC $< -o $@
