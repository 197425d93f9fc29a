#include "nvrtc/build/program_build.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "nvrtc/build/variables.hpp"
#include "nvrtc/recording.hpp"

namespace clkiln::nvrtc {
namespace {

using store::MissReason;

/// NVRTC's own cache would give code without reading all the headers. It came with this release.
constexpr Version kFirstWithOwnCache{12, 9};

}  // namespace

ProgramBuild::ProgramBuild(store::Store& store, const Library& library, Handle program,
                           const Request& request, Policy policy)
    : store_(store),
      library_(library),
      program_(program),
      request_(request),
      policy_(std::move(policy)),
      reading_(read_request(request)) {
  variables_read();
  target_.key = make_key(library.fields(), request, reading_, policy_.name_space);
  target_.device_name = base::trim(
      base::concat("NVRTC ", library.version().text(), " ", key::shown(reading_.architecture)));
  target_.candidates = store::kMostCandidates;
}

engine::OwnCaches ProgramBuild::own_caches(const engine::Target& /*target*/) const {
  if (library_.version() < kFirstWithOwnCache || os::get_variable("CUDA_CACHE_DISABLE") == "1")
    return std::vector<base::Path>();
  const std::string moved = os::get_variable("CUDA_CACHE_PATH").value_or("");
  return std::vector{moved.empty() ? os::home_folder() / ".nv/ComputeCache" : base::Path(moved)};
}

std::optional<service::Device> ProgramBuild::device_of(const engine::Target& /*target*/) {
  const base::Path library = os::real_path(library_.pinned().path());
  std::vector<std::string> packages = reading_.roots;
  packages.push_back(library.string());
  for (std::string& path : packages) path = package_folder_of(path);
  return service::Device{setup_for(store_.settings, library, packages),
                         key::digest_of(library_.fields())};
}

bool ProgramBuild::accepts(const engine::Target& /*target*/, const store::Entry& candidate) {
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

std::optional<std::string> ProgramBuild::load() {
  Result result{decode_outputs(target_.found.entry->binary.unpack()), facts_.lowered_names};
  result.outputs[std::string(kLogOutput)] = log_for(facts_, request_, reading_);
  compiled_ = {kSuccess, std::move(result)};
  return std::nullopt;
}

bool ProgramBuild::compile() {
  std::vector<std::string> options = request_.options;
  const auto turns_cache_off = [](const std::string& each) { return each.ends_with("-no-cache"); };
  if (library_.version() >= kFirstWithOwnCache && will_store() &&
      std::ranges::none_of(options, turns_cache_off))
    options.insert(options.begin(), "-no-cache");
  const os::ObserverScope scope(will_store() ? observation_ : nullptr);
  const engine::CompileClock clock;
  started_ = base::now();
  compiled_ = {library_.compile(program_, options)};
  target_.compile_time = clock.stop();
  is_first_compile_ = clock.is_first();
  target_.compiled = true;
  return compiled_->status == kSuccess;
}

void ProgramBuild::capture() {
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

void ProgramBuild::store_result() try {
  const std::vector<TriedPath> tried = observation_->finish();
  if (read_request(request_).working_folders != reading_.working_folders)
    throw TouchedInput("the working folder");
  Result result = library_.result_of(program_, request_);
  facts_ = note_facts(request_, reading_, tried, result, started_, store_.settings);
  if (policy_.check_facts) policy_.check_facts(facts_);
  result.outputs.erase(std::string(kLogOutput));
  engine::store_entry(store_, target_,
                      {.device_name = target_.device_name,
                       .created = base::now(),
                       .compile_time = target_.compile_time,
                       .started_compiler = is_first_compile_,
                       .conditions = digest_of_conditions(facts_),
                       .facts = encode_facts(facts_),
                       .binary = base::Packed(encode_outputs(result.outputs))});
} catch (const TouchedInput& path) {
  target_.found.miss = {MissReason::kHeaderChanged, path.what()};
}

}  // namespace clkiln::nvrtc
