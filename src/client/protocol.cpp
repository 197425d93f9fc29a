#include "client/protocol.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "store/entry.hpp"

namespace clkiln::client {
namespace {

/// The `helper` setting may name the command of another release.
constexpr std::uint64_t kProtocol = 3;

base::Writer new_message() {
  base::Writer writer;
  writer.number(kProtocol);
  return writer;
}

base::Reader open_message(std::string_view bytes) {
  base::Reader reader(bytes);
  if (reader.number() != kProtocol) throw base::FormatError("it is of another release");
  return reader;
}

/// Memory grows with what arrives, not with what was announced.
void receive_exactly(const os::Socket& socket, std::string& bytes, std::size_t size,
                     base::Duration patience) {
  constexpr std::size_t kPiece = 256 << 10;
  while (bytes.size() < size) {
    if (socket.receive(bytes, std::min(size - bytes.size(), kPiece), patience) == 0) {
      throw base::Error("a message stopped in the middle");
    }
  }
}

void write_outlook(base::Writer& writer, const Outlook& outlook) {
  key::write_fields(writer.digest(outlook.order).digest(outlook.program), outlook.device_fields);
  writer.number(outlook.wants_supplements ? 1 : 0);
}

Outlook read_outlook(base::Reader& reader) {
  return {reader.digest(), reader.digest(), key::read_fields(reader), reader.number() != 0};
}

}  // namespace

base::Digest Outlook::id() const {
  return base::digest_of(base::Writer().digest(order).digest(device()).bytes());
}

std::string encode_fetch_request(const FetchRequest& request) {
  base::Writer writer = new_message();
  writer.digest(request.key).number(static_cast<std::uint64_t>(request.lease));
  writer.number(std::max(request.patience, base::Duration::zero()).count());
  writer.text(request.asker.container).number(request.asker.pid).number(request.asker.started);
  writer.number(request.wants_supplement ? 1 : 0);
  if (request.outlook) write_outlook(writer, *request.outlook);
  return writer.take();
}

FetchRequest decode_fetch_request(std::string_view bytes) {
  base::Reader reader = open_message(bytes);
  FetchRequest request;
  request.key = reader.digest();
  request.lease = reader.choice(LeaseUse::kTake);
  request.patience = reader.duration();
  request.asker.container = reader.text();
  request.asker.pid = reader.number();
  request.asker.started = reader.number();
  request.wants_supplement = reader.number() != 0;
  if (!reader.at_end()) request.outlook = read_outlook(reader);
  return request;
}

std::string encode_fetch_reply(const FetchReply& reply) {
  base::Writer writer = new_message();
  writer.number(static_cast<std::uint64_t>(reply.kind));
  writer.text(id_of(reply.miss.reason)).text(reply.miss.detail).number(reply.errors.size());
  for (const std::string& error : reply.errors) writer.text(error);
  writer.number(static_cast<std::uint64_t>(reply.provenance));
  return writer.text(reply.signature).text(reply.entry).text(reply.supplement).take();
}

FetchReply decode_fetch_reply(std::string_view bytes) {
  base::Reader reader = open_message(bytes);
  FetchReply reply;
  reply.kind = reader.choice(FetchReply::Kind::kHit);
  reply.miss.reason = store::miss_reason_from(reader.text());
  reply.miss.detail = reader.text();
  for (std::size_t left = reader.count(); left > 0; --left)
    reply.errors.emplace_back(reader.text());
  reply.provenance = reader.choice(store::Provenance::kTrusted);
  reply.signature = reader.text();
  reply.entry = reader.text();
  reply.supplement = reader.text();
  return reply;
}

std::string encode_scout_request(const ScoutRequest& request) {
  base::Writer writer = new_message();
  write_outlook(writer, request.outlook);
  writer.digest(request.key).digest(request.device).number(request.device_memory);
  const os::ProcessId& application = request.application;
  writer.text(application.container).number(application.pid).number(application.started);
  return writer.take();
}

ScoutRequest decode_scout_request(std::string_view bytes) {
  base::Reader reader = open_message(bytes);
  return {read_outlook(reader),
          reader.digest(),
          reader.digest(),
          reader.number(),
          {std::string(reader.text()), reader.number(), reader.number()}};
}

std::string encode_progress(const Progress& progress) {
  base::Writer writer = new_message();
  writer.number(static_cast<std::uint64_t>(progress.kind)).digest(progress.program);
  return writer.digest(progress.key).number(progress.time.count()).take();
}

Progress decode_progress(std::string_view bytes) {
  base::Reader reader = open_message(bytes);
  return {reader.choice(Progress::Kind::kStop), reader.digest(), reader.digest(),
          reader.duration()};
}

std::string encode_worker_request(const WorkerRequest& request) {
  base::Writer writer = new_message();
  writer.number(request.index());
  if (const auto* compile = std::get_if<CompileRequest>(&request)) {
    key::write_recipe(writer.number(static_cast<std::uint64_t>(compile->origin)), compile->recipe);
    store::write_symlinks(writer, compile->symlinks);
    writer.digest(compile->device).text(compile->salt);
  } else if (const auto* prepare = std::get_if<PrepareRequest>(&request)) {
    writer.digest(prepare->key);
  } else {
    writer.text(name_of(std::get<store::TaskId>(request)));
  }
  return writer.take();
}

WorkerRequest decode_worker_request(std::string_view bytes) {
  base::Reader reader = open_message(bytes);
  const std::uint64_t index = reader.number();
  if (index == 0) {
    return CompileRequest{reader.choice(Origin::kGuess), key::read_recipe(reader),
                          store::read_symlinks(reader), reader.digest(),
                          std::string(reader.text())};
  }
  if (index == 2) return PrepareRequest{reader.digest()};
  if (const auto id = store::task_id_from(reader.text()); id && index == 1) return *id;
  throw base::FormatError("it is no request");
}

std::string encode_compile_reply(const CompileReply& reply) {
  base::Writer writer = new_message();
  writer.number(static_cast<std::uint64_t>(reply.status)).text(reply.reason).text(reply.log);
  return writer.number(reply.compile_time.count()).number(reply.is_last ? 1 : 0).take();
}

CompileReply decode_compile_reply(std::string_view bytes) {
  base::Reader reader = open_message(bytes);
  return {reader.choice(CompileReply::Status::kNeedsNewWorker), std::string(reader.text()),
          std::string(reader.text()), reader.duration(), reader.number() != 0};
}

void send_message(const os::Socket& socket, std::string_view message, base::Duration patience) {
  const std::string framed = base::Writer().text(message).take();
  for (std::string_view rest = framed; !rest.empty();) {
    const std::size_t sent = socket.send(rest, patience);
    if (sent == 0) throw base::Error("a message was not taken");
    rest.remove_prefix(sent);
  }
}

std::optional<std::string> receive_message(const os::Socket& socket, base::Duration patience) {
  return receive_message(socket, patience, patience);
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

}  // namespace clkiln::client
