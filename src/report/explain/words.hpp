// A diagnosis as sentences.
#pragma once

#include <string>
#include <vector>

#include "analysis/threads/diagnosis.hpp"
#include "model/finding.hpp"

namespace telltale::report::explain {

namespace threads = analysis::threads;

/// To the nearest whole one: "99%".
std::string percent(double share);
/// At most `most` columns of a name, which may be a template's, with an ellipsis for the rest.
std::string clipped(std::string_view name, std::size_t most);
/// `thread "main"`, or `fiber "main"`.
std::string thread_words(const threads::Evidence& evidence, threads::ThreadId thread);
/// "asleep", "blocked in read on a pipe".
std::string doing(const threads::Evidence& evidence, const threads::Activity& activity);

struct Explained {
  const threads::Evidence& evidence;
  const threads::Breakdown& breakdown;
  const threads::Diagnosis& diagnosis;
};

/// "They spent 99% of that in fetch_row (table.cpp:31), waiting for a mutex held by ...", with
/// `who` for "They".
std::string account(const Explained& explained, std::string_view who);
std::string advice(const Explained& explained);
/// Adds to a finding's evidence.
void add_facts(const Explained& explained, std::vector<model::Fact>& facts);

}  // namespace telltale::report::explain
