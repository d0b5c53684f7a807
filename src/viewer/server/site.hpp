// What `telltale view` serves, and to whom.
//
// Everything lies under /TOKEN/, which other users of the machine cannot guess. The Host check
// stops a page elsewhere whose name was made to point here, and the Origin check any other page.
#pragma once

#include "viewer/server/http/server.hpp"
#include "viewer/server/session.hpp"

namespace telltale::view {

class Site {
 public:
  explicit Site(Session& session);

  /// Calls `listening` with the page's address. Does not return, but throws if it cannot listen.
  [[noreturn]] void serve(int port, const std::function<void(const std::string&)>& listening);

 private:
  /// Lets the page stop a long request by the name that it gave it.
  class Job;

  [[nodiscard]] bool admits(const http::Request& request) const;
  http::Response respond(const http::Request& request);
  std::optional<std::string> answer(std::string_view question, const http::Request& request);
  std::stop_source stopper_of(const std::string& job);

  Session& session_;
  std::string prefix_;
  std::mutex jobs_mutex_;
  std::map<std::string, std::stop_source> jobs_;
};

}  // namespace telltale::view
