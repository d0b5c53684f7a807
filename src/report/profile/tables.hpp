#pragma once

#include "report/report.hpp"

namespace telltale::report {

TableDefinition messages_table();
TableDefinition spans_table();

}  // namespace telltale::report
