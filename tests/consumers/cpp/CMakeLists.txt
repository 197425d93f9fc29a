cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(clkiln REQUIRED)

# The library must not care which ABI of the standard library the application has.
add_library(code OBJECT main.cpp)
target_compile_definitions(code PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
target_link_libraries(code PRIVATE clkiln::clkiln)

foreach(kind clkiln static)
  add_executable(with_${kind} $<TARGET_OBJECTS:code>)
  target_link_libraries(with_${kind} PRIVATE clkiln::${kind})
endforeach()
