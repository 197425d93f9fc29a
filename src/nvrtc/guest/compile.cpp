#include "nvrtc/guest/compile.hpp"

#include "base/once.hpp"
#include "base/text.hpp"
#include "core/engine/recorder.hpp"
#include "nvrtc/recording.hpp"

namespace clkiln::nvrtc {
namespace {

std::string program_in_words(const Request& request) {
  return key::shown(base::file_name_of(request.name));
}

/// Its id follows from the key, so the state of its headers and their folders is apart from that.
void keep_recording(const Request& request, const ProgramBuild& build) {
  const store::Store& store = the_engine().store();
  const engine::Target& target = build.target();
  if (!store.settings.record || !target.found.entry) return;
  const Reading& reading = build.reading();
  Recipe recipe{request, store.settings.name_space, reading.working_folders,
                os::FloatMode::current()};
  base::Writer state;
  for (const PathCondition& condition : build.facts().paths) {
    if (!condition.content) continue;
    recipe.headers.push_back({condition.locations.front().path_among(reading.roots)});
    state.text(recipe.headers.back().path).digest(*condition.content);
  }
  engine::keep_recording(store, key::recipe_fingerprint(target.key.fields),
                         {.application = store::application_name(),
                          .name = base::join(build.facts().kernels, ";"),
                          .compile_time = target.found.entry->compile_time,
                          .front = std::string(kFront),
                          .state = base::digest_of(state.bytes()),
                          .variables = store::own_variables(is_read_at_loading)},
                         [&] {
                           for (RecordedHeader& header : recipe.headers)
                             header.text = read_header(header.path).value_or(Header()).text;
                           return encode_recipe(recipe);
                         });
}

void record(const Library& library, const Request& request, const ProgramBuild& build,
            base::Duration elapsed) {
  store::Event event{.kernels = base::join(build.facts().kernels, ";"),
                     .elapsed = elapsed,
                     .compiler = "NVRTC " + library.version().text()};
  if (event.kernels.empty()) event.program = program_in_words(request);
  the_engine().record(build.target(), std::move(event));
  keep_recording(request, build);
}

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
      const Policy policy{{.looks_ahead = true}, the_engine().settings().name_space};
      the_engine().run(build.emplace(the_engine().store(), library, program, request, policy));
      record(library, request, *build, watch.elapsed());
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
                .program = program_in_words(request),
                .compiler = "NVRTC " + library.version().text()});
  });
}

}  // namespace clkiln::nvrtc
