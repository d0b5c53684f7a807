// Counts that allow for damage which a large trace's index knows nothing of.
#pragma once

#include <functional>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::model {

/// Whether every checksum was tested when the inputs were opened.
bool is_verified(const trace::Reader& reader);
/// If not, reads every block, after which the reader's totals and gaps take in all damage.
void verify(const trace::Reader& reader, const std::function<void(double)>& progress);
/// The reader's, with the events in the damage that scans have met counted as lost.
std::vector<trace::Stream> streams_as_read(const trace::Reader& reader);

}  // namespace telltale::model
