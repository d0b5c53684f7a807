#pragma once

#include "report/report.hpp"

namespace telltale::report {

TableDefinition objects_table();

}  // namespace telltale::report
