#include "core/remote/parcel.hpp"

#include "core/remote/keys.hpp"

namespace clkiln::remote {

std::string Parcel::signed_message() const {
  return base::Writer()
      .raw(kParcelFormat.magic)
      .number(kParcelFormat.version)
      .number(static_cast<std::uint64_t>(kind))
      .digest(key)
      .digest(base::digest_of(content))
      .take();
}

std::string encode_parcel(const Parcel& parcel) {
  base::Writer writer;
  writer.number(static_cast<std::uint64_t>(parcel.kind)).digest(parcel.key);
  return base::seal(kParcelFormat, writer.text(parcel.signature).text(parcel.content).bytes());
}

Parcel decode_parcel(std::string_view bytes) {
  base::Reader reader(base::unseal(kParcelFormat, bytes));
  Parcel parcel;
  parcel.kind = reader.choice(Parcel::Kind::kKeyNote);
  parcel.key = reader.digest();
  parcel.signature = reader.text();
  parcel.content = reader.text();
  if (!parcel.signature.empty() && parcel.signature.size() != kSignatureSize) {
    throw base::FormatError("its signature has the wrong size");
  }
  if (!reader.at_end()) throw base::FormatError("it has bytes after its end");
  return parcel;
}

}  // namespace clkiln::remote
