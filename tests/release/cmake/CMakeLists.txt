cmake_minimum_required(VERSION 3.16)
project(embedder C CXX)

find_package(bulkhead 1.0 REQUIRED)
if(NOT EXISTS "${BULKHEAD_HELPER}")
  message(FATAL_ERROR "no helper is at ${BULKHEAD_HELPER}")
endif()

add_executable(shared-host "${EXAMPLES}/minimal-host/host.c")
target_link_libraries(shared-host bulkhead::bulkhead)

add_executable(static-host "${EXAMPLES}/minimal-host/host.c")
target_link_libraries(static-host bulkhead::static)

bulkhead_add_plugin(greeter "${EXAMPLES}/minimal-plugin/greeter.c")
bulkhead_add_plugin(primes "${EXAMPLES}/tool-host/tools/primes.cpp")
