#include "opencl/build/entry.hpp"

#include <algorithm>

namespace clkiln::opencl {
namespace {

/// `owner` holds the reader's bytes.
std::vector<cl::KernelFacts> read_kernels(base::Reader& reader, const base::SharedText& owner) {
  std::vector<cl::KernelFacts> kernels;
  for (std::size_t left = reader.count(); left > 0; --left) {
    cl::KernelFacts& kernel = kernels.emplace_back();
    kernel.name = reader.text();
    kernel.attributes = cl::read_answer(reader);
    kernel.arguments = cl::ArgumentAnswers::read(reader, owner);
  }
  return kernels;
}

}  // namespace

Entry with_facts(const store::Entry& stored) {
  Entry entry{stored};
  base::Reader reader(stored.facts);
  entry.log = cl::read_answer(reader);
  entry.options = cl::read_answer(reader);
  entry.kernel_names = cl::read_answer(reader);
  entry.binary_type = static_cast<cl_program_binary_type>(reader.number());
  entry.kernels = read_kernels(reader, stored.facts);
  while (!reader.at_end()) entry.folders_in_log.emplace_back(reader.text());
  if (stored.supplement && stored.supplement->facts.size() > 0) {
    reader = base::Reader(stored.supplement->facts);
    entry.corrected_kernels = read_kernels(reader, stored.supplement->facts);
  }
  return entry;
}

store::Entry to_store(const Entry& entry) {
  base::Writer writer;
  cl::write_answer(writer, entry.log);
  cl::write_answer(writer, entry.options);
  cl::write_answer(writer, entry.kernel_names);
  writer.number(entry.binary_type).raw(encode_kernels(entry.kernels));
  for (const std::string& folder : entry.folders_in_log) writer.text(folder);
  store::Entry stored = static_cast<const store::Entry&>(entry);
  stored.facts = writer.take();
  return stored;
}

std::string encode_kernels(const std::vector<cl::KernelFacts>& kernels) {
  base::Writer writer;
  writer.number(kernels.size());
  for (const cl::KernelFacts& kernel : kernels) {
    cl::write_answer(writer.text(kernel.name), kernel.attributes);
    kernel.arguments.write(writer);
  }
  return writer.take();
}

const std::vector<cl::KernelFacts>& kernels_of(const Entry& entry) {
  return entry.corrected_kernels.empty() ? entry.kernels : entry.corrected_kernels;
}

std::vector<std::string> kernel_names(const Entry& entry) {
  std::vector<std::string> names(entry.kernels.size());
  std::ranges::transform(entry.kernels, names.begin(), &cl::KernelFacts::name);
  return names;
}

}  // namespace clkiln::opencl
