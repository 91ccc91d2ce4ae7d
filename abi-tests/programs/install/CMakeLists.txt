# A user's project. Its case copies the example here.
cmake_minimum_required(VERSION 3.16)
project(user C)

find_package(Caracal 99 QUIET)
if(Caracal_FOUND)
  message(FATAL_ERROR "version 99 was accepted")
endif()
find_package(Caracal 0.1 REQUIRED)

foreach(target caracal static pedigrees)
  add_executable(fib-${target} fib.c)
  target_link_libraries(fib-${target} Caracal::${target})
endforeach()
