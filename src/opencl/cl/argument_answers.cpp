#include "opencl/cl/argument_answers.hpp"

#include <algorithm>

namespace clkiln::cl {
namespace {

void skip_answers(base::Reader& reader, std::size_t count) {
  for (; count > 0; --count) {
    reader.number();
    reader.text();
  }
}

}  // namespace

void write_answer(base::Writer& writer, const Answer& answer) {
  writer.number(static_cast<std::uint32_t>(answer.status)).text(answer.bytes);
}

Answer read_answer(base::Reader& reader) {
  return {static_cast<cl_int>(reader.number()), std::string(reader.text())};
}

ArgumentAnswers::ArgumentAnswers(const Dispatch& cl, cl_kernel kernel)
    : size_(value<cl_uint>(cl.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS)) {
  base::Writer writer;
  for (cl_uint index = 0; index < size_; ++index) {
    for (const cl_kernel_arg_info query : kArgumentQueries) {
      write_answer(writer, ask(cl.clGetKernelArgInfo, kernel, index, query));
    }
  }
  owner_ = writer.take();
  bytes_ = owner_;
}

ArgumentAnswers ArgumentAnswers::read(base::Reader& reader, base::SharedText owner) {
  ArgumentAnswers answers;
  answers.size_ = reader.count();
  answers.owner_ = std::move(owner);
  const std::string_view rest = reader.rest();
  skip_answers(reader, answers.size_ * kArgumentQueries.size());
  answers.bytes_ = rest.substr(0, rest.size() - reader.rest().size());
  return answers;
}

Answer ArgumentAnswers::at(std::size_t index, cl_kernel_arg_info query) const {
  const std::size_t place = std::ranges::find(kArgumentQueries, query) - kArgumentQueries.begin();
  base::Reader reader(bytes_);
  skip_answers(reader, index * kArgumentQueries.size() + place);
  return read_answer(reader);
}

}  // namespace clkiln::cl
