// An expression library, in the manner of VexCL: a queue has its own options and header, and a
// failed build says where it failed. Run it with CLKILN_DUMP=stderr to see each source.
#include <clkiln/clkiln.hpp>
#include <string_view>

#include "example.hpp"

int main() try {
  const cl::Context context = example::first_context();
  const cl::CommandQueue queue(context);
  clkiln::Cache cache({.backtraces = true});
  cache.set_defaults(queue(), "-DOFFSET=10", "#define TWICE(x) (2 * (x))");

  const clkiln::Result built = cache.build(queue(), R"(
    kernel void assign(global int* x) { x[get_global_id(0)] = TWICE(x[get_global_id(0)]) + OFFSET; }
  )");
  example::expect(
      example::run<int>(queue, built.program(), "assign", {1, 2}) == std::vector{12, 14},
      "the queue's header and options apply");

  std::string offending_lines;
  try {
    cache.build(queue(), "kernel void assign(global int* x) {\n  x[0] = missing;\n}\n");
  } catch (const clkiln::BuildError& error) {
    std::cout << error.what() << '\n' << error.backtrace();
    offending_lines = error.result().outcomes().at(0).offending_lines;
  }
  example::expect(offending_lines == "source:2:   x[0] = missing;\n",
                  "the error quotes the line at fault");
} catch (const std::exception& error) {
  return example::fail(error);
}
