#include "store/payloads.hpp"

namespace clkiln::store {

std::string encode_capture(const PendingCapture& capture) {
  base::Writer writer;
  writer.text(capture.platform_name).text(encode_entry(capture.entry));
  key::write_recipe(writer, capture.recipe);
  writer.number(capture.input_binaries.size());
  for (const std::string& binary : capture.input_binaries) writer.text(binary);
  write_symlinks(writer, capture.symlinks);
  writer.text(capture.folder.string()).text(capture.salt);
  return writer.take();
}

PendingCapture decode_capture(std::string_view payload, const base::Digest& key) {
  base::Reader reader(payload);
  PendingCapture capture;
  capture.platform_name = reader.text();
  capture.entry = decode_entry(reader.text(), key);
  capture.recipe = key::read_recipe(reader);
  for (std::size_t left = reader.count(); left > 0; --left) {
    capture.input_binaries.emplace_back(reader.text());
  }
  capture.symlinks = read_symlinks(reader);
  capture.folder = reader.text();
  capture.salt = reader.text();
  return capture;
}

std::string encode_machine_code_task(const PendingMachineCode& pending) {
  base::Writer writer;
  writer.text(pending.platform_name).digest(pending.device).optional_text(pending.options);
  return writer.take();
}

PendingMachineCode decode_machine_code_task(std::string_view payload) {
  base::Reader reader(payload);
  return {std::string(reader.text()), reader.digest(), reader.optional_text()};
}

std::string encode_launch_code_task(const PendingLaunchCode& pending) {
  base::Writer writer;
  writer.text(pending.folder.string()).digest(pending.key).optional_text(pending.options);
  key::write_float_modes(writer, pending.float_modes);
  return writer.take();
}

PendingLaunchCode decode_launch_code_task(std::string_view payload) {
  base::Reader reader(payload);
  return {reader.text(), reader.digest(), reader.optional_text(), key::read_float_modes(reader)};
}

}  // namespace clkiln::store
