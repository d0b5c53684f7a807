// What a log and a flight recording both tell of safepoints.
#pragma once

#include "telltale/model.hpp"

namespace telltale::import::jvm {

/// It holds the collector's pauses, and there are others besides, so it is no `gc.pause`.
inline trace::EventType safepoint_type() {
  return {.name = "jvm.safepoint",
          .fields = {{"operation", trace::FieldType::symbol},
                     {"reaching", trace::FieldType::i64, "ns"}},
          .shape = trace::Shape::span,
          .description = "All Java threads were held, or were being stopped"};
}

}  // namespace telltale::import::jvm
