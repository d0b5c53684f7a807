#pragma once

#include "report/table.hpp"

namespace telltale::report {

TableDefinition retained_table();
TableDefinition references_table();

}  // namespace telltale::report
