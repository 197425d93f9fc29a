// A spreadsheet that turns each formula into a kernel, in the manner of LibreOffice Calc: programs
// are found by their text, and few are kept in memory.
#include <clkiln/clkiln.hpp>
#include <string>

#include "example.hpp"

namespace {

std::string kernel_for(const std::string& formula) {
  return "kernel void column(global int* cells) {\n"
         "  const int x = cells[get_global_id(0)];\n"
         "  cells[get_global_id(0)] = " +
         formula + ";\n}\n";
}

}  // namespace

int main() try {
  const cl::Context context = example::first_context();
  const cl::CommandQueue queue(context);
  const auto column = [&](const clkiln::Result& built) {
    return example::run<int>(queue, built.program(), "column", {1, 2, 3});
  };
  clkiln::Cache cache({.max_programs = 1});

  const clkiln::Result squares = cache.build(queue(), kernel_for("x * x"));
  example::expect(cache.build(queue(), kernel_for("x * x")).program() == squares.program(),
                  "the same formula gives the same program");

  const clkiln::Result successors = cache.build(queue(), kernel_for("x + 1"));
  example::expect(column(successors) == std::vector{2, 3, 4}, "another formula gives its own");
  example::expect(column(squares) == std::vector{1, 4, 9}, "an evicted program still runs");
} catch (const std::exception& error) {
  return example::fail(error);
}
