#pragma once

#include "report/table.hpp"

namespace telltale::report {

TableDefinition thread_states_table();
TableDefinition samples_table();

}  // namespace telltale::report
