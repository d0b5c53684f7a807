// Puts a feed's metadata into the trace.
#pragma once

#include "formats/tuningfork/metadata.hpp"
#include "telltale/writer.hpp"

namespace telltale::import::tuningfork {

/// The type `tuningfork.NAME`. Attribute names are changed only as far as SQL columns need.
trace::EventType event_type_of(const TypeDefinition& definition, bool with_ticks);

/// The feed's own properties, and its type spaces, heap layout and feedlets as further ones.
void write_properties(const Metadata& metadata, trace::Writer& writer,
                      trace::Writer::Process process);

trace::Writer::Stream add_feedlet(std::int32_t id, const Feedlet& feedlet, trace::Writer& writer,
                                  trace::Writer::Process process);

/// Empty if there is no such property.
std::string_view property(const Properties& properties, const std::string& key);

}  // namespace telltale::import::tuningfork
