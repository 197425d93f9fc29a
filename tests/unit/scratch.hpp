#pragma once

#include <gtest/gtest.h>

#include <string>

#include "base/file.hpp"
#include "base/path.hpp"

namespace clkiln {

/// Runs each test in an empty working folder of its own.
class InScratchFolder : public testing::Test {
 protected:
  void SetUp() override { base::set_working_folder(scratch_.path()); }
  void TearDown() override { base::set_working_folder(before_); }

  [[nodiscard]] std::string path(std::string_view name) const {
    return base::join_path(scratch_.path(), name);
  }
  void write(std::string_view name, std::string_view content) const {
    base::write_file(path(name), content);
  }

 private:
  std::string before_ = base::working_folder();
  base::ScratchFolder scratch_{base::real_path(testing::TempDir())};
};

inline std::string read_sample(const std::string& name) {
  return base::read_file(base::join_path(CLKILN_SAMPLES_DIR, name), 1 << 20).value();
}

}  // namespace clkiln
