#include "core/service/client/connection.hpp"

#include <mutex>

#include "base/once.hpp"
#include "base/text.hpp"
#include "core/service/client/launch.hpp"
#include "core/store/event_log.hpp"
#include "os/mutex.hpp"

namespace clkiln::service {
namespace {

/// What is slow to find out about this process. It stays as it was first found, so that all its
/// requests reach one service.
struct Self {
  os::ProcessId process;
  std::string cores;
  /// Processes share a service only if these are equal: the service would pass its own on to
  /// their workers, or use them for their requests.
  std::string conditions;
};

Self about_self(std::string_view private_mark = {}) {
  struct Known {
    os::Mutex mutex;
    Self self;
  };
  Known& known = base::made_once([] { return Known(); });
  const std::lock_guard lock(known.mutex);
  Self& self = known.self;
  if (self.process.pid != static_cast<std::uint64_t>(os::this_pid())) {
    self = {os::this_process(), os::marks_of_job_cores(), os::inherited_conditions()};
    const auto is_proxy = [](std::string_view name) {
      return base::lower(name).ends_with("_proxy");
    };
    for (const auto& [name, value] : os::variables_where(is_proxy))
      self.conditions += base::concat("\n", name, "=", value);
  }
  self.conditions += private_mark;
  return self;
}

std::string name_of_service(const Self& self, const base::Path& helper,
                            const settings::Settings& settings) {
  base::Writer writer;
  writer.number(kProtocol).text(os::user_id()).text(self.process.container).text(self.conditions);
  writer.text(helper.string()).text(settings.dir.string());
  return "clkiln-" + base::to_hex(base::digest_of(writer.bytes()));
}

os::Environment own_variables(const Self& self, const settings::Settings& settings) {
  os::Environment variables = settings::to_environment(settings);
  variables[store::kRunVariable] = store::run_id();
  variables[os::kJobCoresVariable] = self.cores;
  variables.merge(os::current_environment());
  return variables;
}

/// Anybody can take a name, and must not hear this user's secrets.
os::Socket connect_to(const std::string& name) {
  os::Socket connection = os::Socket::connect(name);
  return connection && connection.peer_is_this_user() ? std::move(connection) : os::Socket();
}

/// The client opens the socket before it starts the service, so nobody waits for that to be ready,
/// and only one of many clients starts it.
os::Socket connect_or_start(const base::Path& helper, const settings::Settings& settings) {
  constexpr int kTries = 40;
  for (int tried = 0; tried <= kTries; ++tried) {
    if (tried == kTries) use_private_service();
    const Self self = about_self();
    const std::string name = name_of_service(self, helper, settings);
    if (os::Socket connection = connect_to(name)) return connection;
    if (const os::Socket listener = os::Socket::listen(name)) {
      os::Socket connection = connect_to(name);
      // In "/", since the application's folder may have to be unmounted.
      os::start_detached({{helper.string(), "helper", "serve", name},
                          own_variables(self, settings),
                          &listener,
                          "/"});
      return connection;
    }
    base::sleep_for(std::chrono::milliseconds(1));  // Another client is about to listen.
  }
  throw base::Error("the service cannot be reached");
}

os::Socket send_on(os::Socket connection, const settings::Settings& settings, Request request) {
  if (!connection) return connection;
  const Self self = about_self();
  Message message{self.process, {}, os::working_folder(), std::move(request)};
  const auto caller = os::get_variable(kCallerVariable);
  message.variables =
      caller ? os::Environment{{kCallerVariable, *caller}} : own_variables(self, settings);
  // Only a message that is larger than the socket's buffer waits.
  send_message(connection, encode(message), std::chrono::seconds(1));
  return connection;
}

}  // namespace

os::Socket send_request(const base::Path& helper, const settings::Settings& settings,
                        Request request) {
  // A worker outlives its service only for a moment, and has no credentials to give another.
  os::Socket connection =
      os::get_variable(kServiceVariable)
          ? send_if_running(helper, settings, std::move(request))
          : send_on(connect_or_start(helper, settings), settings, std::move(request));
  if (!connection) throw base::Error("the service has ended");
  return connection;
}

os::Socket send_if_running(const base::Path& helper, const settings::Settings& settings,
                           Request request) {
  const std::optional<std::string> own = os::get_variable(kServiceVariable);
  return send_on(connect_to(own ? *own : name_of_service(about_self(), helper, settings)), settings,
                 std::move(request));
}

std::optional<std::string> await_answer(const os::Socket& connection, base::Duration limit) {
  for (const base::Stopwatch watch; watch.elapsed() < limit;) {
    std::optional<std::string> message =
        receive_message(connection, kLongestSilence, kLongestSilence);
    if (!message) throw Silence();
    if (!message->empty()) return message;
  }
  return std::nullopt;
}

void use_private_service() {
  about_self(os::unique_id());
}

}  // namespace clkiln::service
