cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

find_package(clkiln 0.1 REQUIRED)

add_executable(shared one_call.c)
target_link_libraries(shared PRIVATE clkiln::clkiln)
add_executable(static one_call.c)
target_link_libraries(static PRIVATE clkiln::static)
