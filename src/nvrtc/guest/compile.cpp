#include "nvrtc/guest/compile.hpp"

#include <algorithm>

#include "base/once.hpp"
#include "base/text.hpp"
#include "nvrtc/guest/variables.hpp"

namespace clkiln::nvrtc {
namespace {

using store::MissReason;

/// How many states of a program's headers are kept side by side.
constexpr unsigned kCandidates = 8;

/// NVRTC's own cache would give code without reading all the headers. It came with this release.
constexpr Version kFirstWithOwnCache{12, 9};

std::string program_in_words(const Request& request) {
  return key::shown(base::file_name_of(request.name));
}

class ProgramBuild final : public engine::Build {
 public:
  /// Throws key::Bypass.
  ProgramBuild(const Library& library, Handle program, const Request& request)
      : library_(library), program_(program), request_(request), reading_(read_request(request)) {
    variables_read();
    target_.key = make_key(library.fields(), request, reading_, store_.settings.name_space);
    target_.device_name = base::trim(
        base::concat("NVRTC ", library.version().text(), " ", key::shown(reading_.architecture)));
    target_.candidates = kCandidates;
  }

  [[nodiscard]] Steps steps() const override { return {.looks_ahead = true}; }
  std::vector<engine::Target*> targets() override { return {&target_}; }

  bool accepts(const engine::Target& /*target*/, const store::Entry& candidate) override {
    std::optional<std::string> change;
    try {
      facts_ = decode_facts(candidate.facts);
      change = failed_condition(facts_, request_, reading_, store_.settings);
    } catch (const base::Error& error) {
      change = error.what();
    }
    if (change && candidate.created >= latest_rejected_) {
      latest_rejected_ = candidate.created;
      change_ = *change;
    }
    return !change;
  }

  std::optional<std::string> load() override {
    Result result{decode_outputs(target_.found.entry->binary.unpack()), facts_.lowered_names};
    result.outputs[std::string(kLogOutput)] = log_for(facts_, request_, reading_);
    compiled_ = {kSuccess, std::move(result)};
    return std::nullopt;
  }

  bool compile() override {
    std::vector<std::string> options = request_.options;
    const auto turns_cache_off = [](const std::string& each) {
      return each.ends_with("-no-cache");
    };
    if (library_.version() >= kFirstWithOwnCache && will_store() &&
        std::ranges::none_of(options, turns_cache_off))
      options.insert(options.begin(), "-no-cache");
    const os::ObserverScope scope(will_store() ? observation_ : nullptr);
    const base::Stopwatch watch;
    started_ = base::now();
    compiled_ = {library_.compile(program_, options)};
    target_.compile_time = watch.elapsed();
    target_.compiled = true;
    return compiled_->status == kSuccess;
  }

  void capture() override {
    store::Miss& miss = target_.found.miss;
    const bool blames_remote =
        miss.reason == MissReason::kNoTrust || miss.reason == MissReason::kRemoteFailed;
    if (!change_.empty() && (blames_remote || !miss.is_explained()))
      miss = {MissReason::kInputChanged, change_};
    facts_ = {};
    if (compiled_->status != kSuccess) {
      miss = {MissReason::kFailed};
    } else if (will_store()) {
      store_result();
    } else if (!miss.is_explained()) {
      miss = {MissReason::kReadOnly};
    }
  }

  void record(base::Duration elapsed) {
    store::Event event{.kernels = base::join(facts_.kernels, ";"), .elapsed = elapsed};
    if (event.kernels.empty()) event.program = program_in_words(request_);
    the_engine().record(target_, std::move(event));
  }

  /// Nothing until it has been loaded or compiled.
  std::optional<Compiled>& compiled() { return compiled_; }

 private:
  [[nodiscard]] bool will_store() const { return writes_entries(store_.settings.mode); }

  void store_result() try {
    const std::vector<TriedPath> tried = observation_->finish();
    if (read_request(request_).working_folders != reading_.working_folders)
      throw TouchedInput("the working folder");
    Result result = library_.result_of(program_, request_);
    facts_ = note_facts(request_, reading_, tried, result, started_, store_.settings);
    result.outputs.erase(std::string(kLogOutput));
    engine::store_entry(store_, target_,
                        {.device_name = target_.device_name,
                         .created = base::now(),
                         .compile_time = target_.compile_time,
                         .facts = encode_facts(facts_),
                         .binary = base::Packed(encode_outputs(result.outputs))});
  } catch (const TouchedInput& path) {
    target_.found.miss = {MissReason::kHeaderChanged, path.what()};
  }

  store::Store& store_ = the_engine().store();
  const Library& library_;
  Handle program_;
  const Request& request_;
  Reading reading_;
  engine::Target target_;
  Facts facts_;  ///< Of the last candidate, or of the compile.
  base::Time latest_rejected_ = base::Time::min();
  std::string change_;  ///< Why that one was rejected.
  std::shared_ptr<Observation> observation_ = std::make_shared<Observation>();
  base::Time started_;
  std::optional<Compiled> compiled_;
};

}  // namespace

engine::Engine& the_engine() {
  constexpr std::size_t kMemorySize = std::size_t{32} << 20;
  return base::made_once([] { return engine::Engine(settings::load_settings(), kMemorySize); });
}

Compiled compile_cached(const Library& library, Handle program, const Request& request) {
  const base::Stopwatch watch;
  std::optional<ProgramBuild> build;
  std::optional<key::Bypass> bypass;
  // Made now: once NVRTC has compiled, nothing may fail for lack of memory.
  const key::Bypass internal_error(key::Reason::kInternalError, "");
  const auto run = [&] {
    try {
      the_engine().run(build.emplace(library, program, request));
      build->record(watch.elapsed());
    } catch (const key::Bypass& cause) {
      bypass = cause;
    }
  };
  if (!the_engine().store().log.record_failure("", {}, run)) bypass = internal_error;
  Compiled compiled = build && build->compiled()
                          ? *std::move(build->compiled())
                          : Compiled{library.compile(program, request.options)};
  if (bypass) record_bypass(library, request, *bypass, watch.elapsed());
  return compiled;
}

void record_bypass(const Library& library, const Request& request, const key::Bypass& bypass,
                   base::Duration elapsed) noexcept {
  const store::EventLog& log = the_engine().store().log;
  log.record_failure("", {}, [&] {
    log.record({.outcome = store::Outcome::kBypass,
                .device_name = "NVRTC " + library.version().text(),
                .elapsed = elapsed,
                .compile_time = elapsed,
                .reason = std::string(text_of(bypass.reason()).id),
                .detail = bypass.what(),
                .program = program_in_words(request)});
  });
}

}  // namespace clkiln::nvrtc
