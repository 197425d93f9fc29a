#pragma once

#include <optional>
#include <string>
#include <vector>

namespace probe {

// What one "build" or "link" step does. docs/dev/testing.md describes each field.
struct Job {
  std::vector<std::string> files;
  bool link = false;
  bool from_binary = false;
  std::optional<std::string> options;
  std::string devices = "0";
  int contexts = 1;
  int threads = 1;
  int programs = 1;
  int variant = 0;
  bool variant_per_thread = false;
  size_t local_size = 1;
  bool launch = true;
  std::string binary_file;
  bool print = true;
  bool cancelled = false;
};

// Builds, launches every kernel, and prints one report for each program and device. A failed build
// is reported; any other failure throws.
void run(const Job& job);

}  // namespace probe
