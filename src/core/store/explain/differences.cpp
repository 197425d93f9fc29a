#include "core/store/explain/differences.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/path.hpp"
#include "base/text.hpp"
#include "base/words.hpp"

namespace clkiln::explain {
namespace {

using base::concat;
using Fields = std::vector<const key::Field*>;

Fields pointers_to(const std::vector<key::Field>& fields) {
  Fields pointers;
  for (const key::Field& field : fields) pointers.push_back(&field);
  return pointers;
}

/// Takes the fields that have the same `identity` out of both lists, in pairs.
std::vector<Difference> take_pairs(Fields& before, Fields& after, auto identity) {
  std::multimap<decltype(identity(key::Field())), const key::Field**> waiting;
  for (const key::Field*& field : before) waiting.emplace(identity(*field), &field);
  std::vector<Difference> pairs;
  for (const key::Field*& field : after) {
    const auto match = waiting.find(identity(*field));
    if (match == waiting.end()) continue;
    pairs.push_back({std::exchange(*match->second, nullptr), std::exchange(field, nullptr)});
    waiting.erase(match);
  }
  std::erase(before, nullptr);
  std::erase(after, nullptr);
  return pairs;
}

/// Takes out the fields for tokens. Where those are the same, so go the fields that they stand for.
void drop_layout(Fields& before, Fields& after) {
  std::set<base::Digest> earlier;
  for (const key::Field* field : before) earlier.insert(field->digest);
  std::set<std::string> same;
  for (const key::Field* field : after) {
    if (key::is_tokens_field(*field) && earlier.contains(field->digest)) same.insert(field->name);
  }
  for (Fields* fields : {&before, &after}) {
    std::erase_if(*fields, [&](const key::Field* field) {
      return key::is_tokens_field(*field) || same.contains(key::tokens_field(field->name, {}).name);
    });
  }
}

/// Several paths may lead to one header, such as "a.h" and "./a.h". The first is kept.
void drop_repeats(std::vector<Difference>& found) {
  std::set<std::tuple<std::string, base::Digest, base::Digest>> seen;
  const auto digest = [](const key::Field* f) { return f != nullptr ? f->digest : base::Digest{}; };
  std::erase_if(found, [&](const Difference& each) {
    const std::string file = base::file_name_of(each.field().label);
    return each.field().name == "header" &&
           !seen.emplace(file, digest(each.before), digest(each.after)).second;
  });
}

void drop_consequences(std::vector<Difference>& found) {
  const auto named = [](std::string_view name) {
    return [name](const Difference& each) { return each.field().name == name; };
  };
  const auto has = [&](std::string_view name) { return std::ranges::any_of(found, named(name)); };
  // Only "includes" is in the key; headers by themselves may differ in their paths alone.
  if (!has("includes")) std::erase_if(found, named("header"));
  if (has("header") || has("embedded header") || has("source") || has("options")) {
    std::erase_if(found, named("includes"));
  }
  if (has("compiler")) std::erase_if(found, named("compiler file"));
  // Another device, or another release of its driver, brings other files and features with it.
  const bool other_device = has("device");
  if (!other_device && !has("driver version")) return;
  std::erase_if(found, [&](const Difference& each) {
    const std::string& name = each.field().name;
    return name == "driver file" || name == "extensions" || name == "platform version" ||
           name == "device version" ||
           (other_device && (name == "instruction sets" || name.starts_with("device ")));
  });
}

std::string quoted_value(const key::Field& field) {
  return concat("\"", base::shortened(field.text, 120), "\"");
}

/// The words of `text` that `other` lacks. A short option and its operand count as one.
std::string words_only_in(std::string_view text, std::string_view other) {
  const auto words_of = [](std::string_view all) {
    std::vector<std::string> words;
    for (const std::string_view word : base::split(all, " \t\n")) {
      if (!words.empty() && (words.back() == "-D" || words.back() == "-I")) {
        words.back() += concat(" ", word);
      } else {
        words.emplace_back(word);
      }
    }
    return words;
  };
  std::vector<std::string> words = words_of(text);
  for (const std::string& word : words_of(other)) std::erase(words, word);
  return base::shortened(base::join(words, " "), 120);
}

/// For a field that is a list of words.
std::string list_change(const key::Field& before, const key::Field& after) {
  const std::string gone = words_only_in(before.text, after.text);
  const std::string added = words_only_in(after.text, before.text);
  const std::string subject = concat("the ", after.name);
  if (gone.empty() && added.empty()) return "";
  if (gone.empty()) return concat(subject, " gained ", added);
  if (added.empty()) return concat(subject, " lost ", gone);
  return concat(subject, " went from ", gone, " to ", added);
}

std::string variable_change(const Difference& difference) {
  const auto state = [](const key::Field* field) -> std::string {
    if (field == nullptr) return "unset";
    if (field->text == key::kNotShared) return "another value";
    return concat("\"", base::shortened(field->text.substr(field->text.find('=') + 1), 120), "\"");
  };
  return concat("variable ", difference.field().label, " went from ", state(difference.before),
                " to ", state(difference.after));
}

}  // namespace

std::vector<Difference> differences_between(const std::vector<key::Field>& before,
                                            const std::vector<key::Field>& after,
                                            bool may_lack_headers) {
  using key::Field;
  Fields gone = pointers_to(before);
  Fields added = pointers_to(after);
  drop_layout(gone, added);
  take_pairs(gone, added, [](const Field& f) { return std::tuple(f.name, f.label, f.digest); });
  std::vector<Difference> found =
      take_pairs(gone, added, [](const Field& f) { return std::tuple(f.name, f.label); });
  // A label is not part of the key: the same header in another checkout is no difference.
  take_pairs(gone, added, [](const Field& f) { return std::tuple(f.name, f.digest); });
  for (const Difference& moved : take_pairs(gone, added, [](const Field& f) {
         return std::tuple(f.name, f.name == "driver file" ? "" : base::file_name_of(f.label));
       })) {
    found.push_back(moved);
  }
  for (const Field* field : added) found.push_back({nullptr, field});
  for (const Field* field : gone) found.push_back({field, nullptr});
  std::erase_if(found, [&](const Difference& each) {
    return may_lack_headers && each.field().name == "header" &&
           (each.before == nullptr || each.after == nullptr ||
            each.before->label != each.after->label);
  });
  drop_repeats(found);
  drop_consequences(found);
  return found;
}

std::string in_words(const Difference& difference, bool may_lack_headers) {
  const key::Field& field = difference.field();
  const std::string& name = field.name;
  const std::string subject = field.label.empty() ? "the " + name : concat(name, " ", field.label);
  if (name == "source") return "the source changed since these kernels were last built";
  if (name == "includes") {
    return may_lack_headers
               ? "a header changed or moved; there are too many on record to tell which"
               : "the headers are the same, but an #include finds one in another place";
  }
  if (name == "il") return "the IL changed since these kernels were last built";
  if (name == "constants") return "the specialization constants changed";
  if (name == "input") return "a program that goes into this link changed; its own row says how";
  if (name == "variable") return variable_change(difference);
  if (field.label.empty() && (difference.before == nullptr || difference.after == nullptr)) {
    return concat(subject, difference.before == nullptr ? " did not matter before, and does now"
                                                        : " mattered before, and does not now");
  }
  if (difference.before == nullptr) return subject + " is new";
  if (difference.after == nullptr) return subject + " is gone";

  const key::Field& before = *difference.before;
  // A key from another host has only the last part of a header's path, and no private text.
  if (before.label != field.label && before.label != base::file_name_of(field.label))
    return concat(subject, " differs from ", before.label);
  const bool is_file = name.ends_with("header") || name.ends_with(" file");
  if (is_file || before.text == field.text || before.text == key::kNotShared)
    return subject + " changed";
  if (name == "options" || name == "extensions" || name == "instruction sets") {
    if (std::string change = list_change(before, field); !change.empty()) return change;
  }
  return concat(subject, " went from ", quoted_value(before), " to ", quoted_value(field));
}

}  // namespace clkiln::explain
