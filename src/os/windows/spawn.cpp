// Starting programs, for the command.
#include <algorithm>
#include <cstdlib>

#include "os/foreground.hpp"
#include "os/process.hpp"
#include "os/windows/calls.hpp"

namespace clkiln::os {
namespace {

/// So that the C runtime of the program splits its command line into the same words.
std::string quoted_word(std::string_view word, std::string_view special = " \t\n\v\"") {
  if (!word.empty() && word.find_first_of(special) == std::string_view::npos) {
    return std::string(word);
  }
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') text.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    text += c;
  }
  return text.append(backslashes, '\\') + '"';
}

/// cmd reads the words of a script, and acts on some characters even between quotes.
std::string script_line(const Path& script, std::vector<std::string> words) {
  words.front() = narrow(full_path(script));
  for (std::string& word : words) {
    if (word.find_first_of("\"%\r\n") != std::string::npos) {
      throw base::Error(base::concat("cmd would not pass ", word, " to ", script, " as it is"),
                        "to have cmd read it, put cmd /c before the command");
    }
    word = quoted_word(word, " \t&|<>^(),;=");
  }
  return base::concat("cmd /d /v:off /s /c \"", base::join(words, " "), "\"");
}

std::wstring environment_block(const Environment& environment) {
  std::wstring block;
  for (const auto& [name, value] : environment)
    block.append(widen(base::concat(name, "=", value))).push_back(L'\0');
  return block + L'\0';
}

struct Started {
  Handle process;
  Handle job;  ///< Closing it ends what is in it.
};

/// With an `environment`, the program has no streams, and its children are in its job. Without, it
/// shares this process's streams and variables, and its children may outlive it.
Started start_program(Path program, std::vector<std::string> words,
                      const Environment* environment) {
  const std::string name = words.front();
  // Windows takes "a.bat." for a script too.
  const std::string extension = base::lower(Path(full_path(program)).extension().string());
  std::wstring line;
  if (extension == ".bat" || extension == ".cmd") {
    line = widen(script_line(program, std::move(words)));
    program = system_folder() / "cmd.exe";
  } else {
    std::ranges::replace(words.front(), '/',
                         '\\');  // cmd would take one for the start of an option.
    for (std::string& word : words) word = quoted_word(word);
    line = widen(base::join(words, " "));
  }
  const bool is_apart = environment != nullptr;
  STARTUPINFOW streams{.cb = sizeof streams, .dwFlags = STARTF_USESTDHANDLES};
  if (!is_apart) {
    streams.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
    streams.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
    streams.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    for (HANDLE stream : {streams.hStdInput, streams.hStdOutput, streams.hStdError}) {
      SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
  }
  std::wstring block = is_apart ? environment_block(*environment) : L"";
  PROCESS_INFORMATION made{};
  if (CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, is_apart ? FALSE : TRUE,
                     CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT,
                     is_apart ? block.data() : nullptr, nullptr, &streams, &made) == 0) {
    fail("run", name);
  }
  const Handle thread(made.hThread);
  Started started{Handle(made.hProcess), Handle(CreateJobObjectW(nullptr, nullptr))};
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
      (is_apart ? JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
                : JOB_OBJECT_LIMIT_BREAKAWAY_OK | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK);
  SetInformationJobObject(started.job.get(), JobObjectExtendedLimitInformation, &limits,
                          sizeof limits);
  AssignProcessToJobObject(started.job.get(), made.hProcess);
  ResumeThread(made.hThread);
  return started;
}

std::optional<Exit> wait_for_exit(HANDLE process, DWORD milliseconds) {
  DWORD code = 0;
  if (WaitForSingleObject(process, milliseconds) != WAIT_OBJECT_0) return std::nullopt;
  GetExitCodeProcess(process, &code);
  const bool is_exception = code >> 28U == 0xC;
  return Exit{is_exception ? Exit::Kind::kCrashed : Exit::Kind::kExited, static_cast<int>(code)};
}

/// The console tells the command too, and it decides.
BOOL WINAPI outlast_interruption(DWORD event) {
  return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT ? TRUE : FALSE;
}

}  // namespace

Child::Child(const Launch& launch) {
  Started started = start_program(launch.arguments.front(), launch.arguments, &launch.environment);
  pid_ = static_cast<int>(GetProcessId(started.process.get()));
  process_ = reinterpret_cast<Native>(started.process.release());
  job_ = reinterpret_cast<Native>(started.job.release());
}

Child::~Child() {
  constexpr DWORD kToLetGoOfItsFiles = 2000;
  CloseHandle(as_handle(job_));
  WaitForSingleObject(as_handle(process_), kToLetGoOfItsFiles);
  CloseHandle(as_handle(process_));
}

std::optional<Exit> Child::wait(base::Duration patience) {
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(patience).count();
  return exit_ =
             wait_for_exit(as_handle(process_),
                           static_cast<DWORD>(std::clamp<std::int64_t>(milliseconds, 0, INT_MAX)));
}

// As cmd does it: the working folder comes first, and the name may lack its extension.
Path find_program(const std::string& program) {
  const Path name = program;
  std::vector<Path> folders = {""};
  const std::string list = name.has_parent_path() ? "" : get_variable("PATH").value_or("");
  for (const std::string_view folder : base::split(list, ";")) {
    folders.emplace_back(base::without(folder, "\""));
  }
  for (const Path& folder : folders) {
    if (name.has_extension() && can_execute(folder / name)) return folder / name;
    for (const char* extension : {".com", ".exe", ".bat", ".cmd"}) {
      Path path = (folder / name) += extension;
      if (can_execute(path)) return path;
    }
  }
  return {};
}

Finished run_in_foreground(const std::vector<std::string>& command) {
  const Path program = find_program(command.front());
  try {
    if (program.empty()) fail("run", command.front(), ERROR_FILE_NOT_FOUND);
    SetConsoleCtrlHandler(outlast_interruption, TRUE);
    const Started started = start_program(program, command, nullptr);
    const Exit exit = wait_for_exit(started.process.get(), INFINITE).value_or(Exit{.code = 1});
    return {exit, static_cast<DWORD>(exit.code) == STATUS_CONTROL_C_EXIT};
  } catch (const base::Error& error) {
    write_to_stderr(base::concat("clkiln: ", base::printable(error.what()), "\n"));
    return {{.code = program.empty() ? 127 : 126}, true};
  }
}

void become(const std::vector<std::string>& command) {
  exit_as(run_in_foreground(command).exit);
}

void allow_interruption(const Exit& /*exit*/) {
  SetConsoleCtrlHandler(outlast_interruption, FALSE);
}

bool is_on_plain_terminal() {
  return is_terminal(Stream::kOutput) || is_terminal(Stream::kErrors);
}

void exit_as(const Exit& exit) {
  std::_Exit(exit.code);
}

}  // namespace clkiln::os
