# As a project for OpenCilk has it.
CC = clang
CXX = clang++
CFLAGS = -O2 -fopencilk -MMD -MP
CXXFLAGS = $(CFLAGS)
LDFLAGS = -fopencilk

all: main thrower
main: main.o sum.o
thrower: thrower.o sum.o
	$(CXX) $(LDFLAGS) $^ -o $@

-include $(wildcard *.d)
