#include "core/service/client/protocol.hpp"

#include <algorithm>
#include <concepts>
#include <tuple>

#include "base/error.hpp"
#include "core/store/entry.hpp"

namespace clkiln::service {
namespace {

template <class T, class Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

// The fields of each type, for both writing and reading.
// clang-format off
auto parts(Is<os::ProcessId> auto& v) { return std::tie(v.container, v.pid, v.started); }
auto parts(Is<key::Field> auto& v) { return std::tie(v.name, v.label, v.digest, v.text); }
auto parts(Is<store::Miss> auto& v) { return std::tie(v.reason, v.detail); }
auto parts(Is<store::Setup> auto& v) { return std::tie(v.front, v.variables); }
auto parts(Is<store::TaskId> auto& v) { return std::tie(v.kind, v.key); }
auto parts(Is<Wake> auto& v) { return std::tie(v.task); }
auto parts(Is<Watch> auto& v) { return std::tie(v.task); }
auto parts(Is<Leave> auto& /*v*/) { return std::tuple(); }
auto parts(Is<PlaceInOrder> auto& v) {
  return std::tie(v.order, v.program, v.device_fields, v.wants_supplements, v.candidates,
                  v.has_rejected);
}
auto parts(Is<Device> auto& v) { return std::tie(v.setup, v.fingerprint, v.memory); }
auto parts(Is<CompileAhead> auto& v) { return std::tie(v.place, v.key, v.device, v.is_outdated); }
auto parts(Is<Progress> auto& v) { return std::tie(v.kind, v.device, v.program, v.key, v.time); }
auto parts(Is<Finish> auto& v) { return std::tie(v.run); }
auto parts(Is<Unfinished> auto& v) { return std::tie(v.left, v.problems); }
auto parts(Is<FetchRequest> auto& v) {
  return std::tie(v.key, v.lease, v.patience, v.wants_supplement, v.place, v.key_note,
                  v.candidates, v.first_remote);
}
auto parts(Is<FetchReply> auto& v) {
  return std::tie(v.kind, v.entry, v.signature, v.provenance, v.miss, v.errors, v.supplement,
                  v.key, v.next_remote, v.has_waited);
}
auto parts(Is<Borrow> auto& v) { return std::tie(v.setup); }
auto parts(Is<Message> auto& v) { return std::tie(v.process, v.variables, v.folder, v.request); }
auto parts(Is<CompileJob> auto& v) { return std::tie(v.bytes); }
auto parts(Is<GuessJob> auto& v) { return std::tie(v.recording, v.device); }
auto parts(Is<Reply> auto& v) {
  return std::tie(v.status, v.reason, v.log, v.compile_time, v.is_last);
}
// clang-format on

constexpr std::tuple kLastValues{store::kLastMissReason,
                                 store::Provenance::kTrusted,
                                 store::kLastTaskKind,
                                 Progress::Kind::kStop,
                                 LeaseUse::kTake,
                                 FetchReply::Kind::kHit,
                                 Reply::Status::kNeedsNewWorker};

struct Encoder {
  base::Writer writer;

  void put(const std::string& text) { writer.text(text); }
  void put(const base::Path& path) { writer.text(path.string()); }
  void put(const base::Digest& digest) { writer.digest(digest); }
  void put(base::Duration time) { writer.number(std::max(time, base::Duration()).count()); }
  void put(const store::Task& task) { writer.text(encode_task(task)); }
  void put(const os::Environment& variables) {
    writer.number(variables.size());
    for (const auto& [name, value] : variables) writer.text(name).text(value);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& values) {
    put(values.size());
    for (const T& value : values) put(value);
  }
  template <class... T>
  void put(const std::variant<T...>& value) {
    put(value.index());
    std::visit([this](const auto& held) { this->put(held); }, value);
  }
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_class_v<T>) {
      std::apply([&](const auto&... part) { (this->put(part), ...); }, parts(value));
    } else {
      writer.number(static_cast<std::uint64_t>(value));
    }
  }
};

struct Decoder {
  base::Reader reader;

  void get(std::string& text) { text = reader.text(); }
  void get(base::Path& path) { path = reader.text(); }
  void get(base::Digest& digest) { digest = reader.digest(); }
  void get(base::Duration& time) { time = reader.duration(); }
  void get(store::Task& task) { task = store::decode_task(reader.text()); }
  void get(os::Environment& variables) {
    for (std::size_t left = reader.count(); left > 0; --left)
      get(variables[std::string(reader.text())]);
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (reader.number() != 0) get(value.emplace());
  }
  template <class T>
  void get(std::vector<T>& values) {
    for (std::size_t left = reader.count(); left > 0; --left) get(values.emplace_back());
  }
  template <class... T>
  void get(std::variant<T...>& value) {
    std::uint64_t index = reader.number();
    if (index >= sizeof...(T)) throw base::FormatError("it is no request");
    ((index-- == 0 ? get(value.template emplace<T>()) : void()), ...);
  }
  template <class T>
  void get(T& value) {
    if constexpr (std::is_class_v<T>) {
      std::apply([&](auto&... part) { (this->get(part), ...); }, parts(value));
    } else if constexpr (std::is_enum_v<T>) {
      value = reader.choice(std::get<T>(kLastValues));
    } else {
      value = static_cast<T>(reader.number());
    }
  }
};

/// Memory grows with what arrives, not with what was announced.
void receive_exactly(const os::Socket& socket, std::string& bytes, std::size_t size,
                     base::Duration patience) {
  constexpr std::size_t kPiece = 256 << 10;
  while (bytes.size() < size) {
    if (socket.receive(bytes, std::min(size - bytes.size(), kPiece), patience) == 0)
      throw base::Error("a message stopped in the middle");
  }
}

}  // namespace

base::Digest PlaceInOrder::id() const {
  return base::digest_of(base::Writer().digest(order).digest(device()).bytes());
}

template <class Value>
std::string encode(const Value& value) {
  Encoder encoder;
  encoder.put(kProtocol);
  encoder.put(value);
  return encoder.writer.take();
}

template <class Value>
Value decode(std::string_view bytes) {
  Decoder decoder{base::Reader(bytes)};
  if (decoder.reader.number() != kProtocol) throw base::FormatError("it is of another release");
  Value value;
  decoder.get(value);
  return value;
}

template std::string encode(const Message&);
template Message decode(std::string_view);
template std::string encode(const Unfinished&);
template Unfinished decode(std::string_view);
template std::string encode(const FetchReply&);
template FetchReply decode(std::string_view);
template std::string encode(const WorkerRequest&);
template WorkerRequest decode(std::string_view);
template std::string encode(const Reply&);
template Reply decode(std::string_view);

void send_message(const os::Socket& socket, std::string_view message, base::Duration patience) {
  const std::string framed = base::Writer().text(message).take();
  for (std::string_view rest = framed; !rest.empty();) {
    const std::size_t sent = socket.send(rest, patience);
    if (sent == 0) throw base::Error("a message was not taken");
    rest.remove_prefix(sent);
  }
}

std::optional<std::string> receive_message(const os::Socket& socket, base::Duration to_begin,
                                           base::Duration patience) {
  std::string length;
  if (socket.receive(length, sizeof(std::uint64_t), to_begin) == 0) return std::nullopt;
  receive_exactly(socket, length, sizeof(std::uint64_t), patience);
  const std::uint64_t size = base::Reader(length).number();
  if (size > 2 * store::kMaxEntrySize) throw base::FormatError("a message is too long");
  std::string message;
  receive_exactly(socket, message, size, patience);
  return message;
}

}  // namespace clkiln::service
