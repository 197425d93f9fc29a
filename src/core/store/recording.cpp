#include "core/store/recording.hpp"

#include "base/error.hpp"
#include "os/file.hpp"

namespace clkiln::store {
namespace {

constexpr base::Format kRecordingFormat{"CLKILN-R", kRecordingVersion};

}  // namespace

std::string encode_recording(const Recording& recording) {
  base::Writer content;
  content.text(recording.application).text(recording.name);
  content.number(recording.compile_time.count()).raw(recording.recipe);
  if (content.bytes().size() > kMaxEntrySize)
    throw base::TooLarge("the program is too large to record");
  base::Writer body;
  base::Packed(content.bytes(), base::Packed::Aim::kSize).write(body);
  return base::seal(kRecordingFormat, body.bytes());
}

Recording decode_recording(std::string_view bytes) {
  base::Reader body(base::unseal(kRecordingFormat, bytes));
  const std::string unpacked = base::Packed::read(body, kMaxEntrySize).unpack();
  if (!body.at_end()) throw base::FormatError("it has bytes to spare");
  base::Reader content(unpacked);
  return {std::string(content.text()), std::string(content.text()), content.duration(),
          std::string(content.rest()), base::version_of(bytes)};
}

void keep_recording(const Store& store, const base::Digest& id,
                    const std::function<Recording()>& make) {
  if (!store.settings.record || !store.cache.writable()) return;
  const Disk& disk = store.cache.disk();
  store.log.record_failure("", {}, [&] {
    const os::File present =
        os::File::open(disk.path_of(Item::kRecording, id), os::File::Access::kRead);
    if (present && store.settings.mode != settings::Mode::kRecache) return present.touch();
    disk.write(Item::kRecording, id, encode_recording(make()));
  });
}

}  // namespace clkiln::store
