#include "viewer/server/site.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "base/installation.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "viewer/server/document.hpp"
#include "viewer/server/page.hpp"
#include "viewer/server/questions.hpp"

namespace telltale::view {
namespace {

std::string random_token() {
  std::array<char, 16> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a token");
  }
  std::string token;
  append_hex(token, {bytes.data(), bytes.size()});
  return token;
}

/// Takes as long wherever the two differ.
bool begins_with_secret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  unsigned difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= text[i] ^ secret[i];
  return difference == 0;
}

std::string status_json(const Session::Status& status, trace::RunId run) {
  const Timeline& timeline = status.opening->reading(run).timeline();
  std::string text;
  Json json(text);
  json.object([&] {
    json.member("generation", status.opening->generation());
    json.member("progress", timeline.progress());
    json.member("chartsReady", timeline.charts_ready());
    json.member("live", status.live);
    json.member("trouble", status.trouble);
  });
  return text;
}

http::Response refusal(int status, const std::string& why) {
  return {status, "text/plain; charset=utf-8", why + "\n"};
}

}  // namespace

class Site::Job {
 public:
  Job(Site& site, std::string name) : site_(site), name_(std::move(name)) {
    if (!name_.empty()) stop = site_.stopper_of(name_).get_token();
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() {
    const std::lock_guard lock(site_.jobs_mutex_);
    site_.jobs_.erase(name_);
  }

  std::stop_token stop;

 private:
  Site& site_;
  std::string name_;
};

Site::Site(Session& session) : session_(session), prefix_("/" + random_token() + "/") {}

void Site::serve(int port, const std::function<void(const std::string&)>& listening) {
  void* module = dlopen((private_folder() + "/viewer/http.so").c_str(), RTLD_NOW);
  void* entry = module != nullptr ? dlsym(module, "telltale_serve_http") : nullptr;
  if (entry == nullptr)
    throw std::runtime_error(fmt::format("cannot load the server: {}", dlerror()));
  const int error = reinterpret_cast<decltype(&telltale_serve_http)>(entry)(
      {.port = port,
       .headers = {{"Content-Security-Policy",
                    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
                   {"Cache-Control", "no-store"},
                   {"Referrer-Policy", "same-origin"},
                   {"X-Content-Type-Options", "nosniff"}},
       .listening =
           [&](int bound) { listening(fmt::format("http://127.0.0.1:{}{}", bound, prefix_)); },
       .respond = [this](const http::Request& request) { return respond(request); }});
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot listen on port {}", port));
}

/// Any port will do, so that `ssh -L` may forward another.
bool Site::admits(const http::Request& request) const {
  const std::string name = request.host.substr(0, request.host.rfind(':'));
  return (name == "127.0.0.1" || name == "localhost") &&
         (request.origin.empty() || request.origin == "http://" + request.host) &&
         begins_with_secret(request.path, prefix_);
}

http::Response Site::respond(const http::Request& request) {
  if (!admits(request)) return refusal(403, "Open the address that `telltale view` printed.");
  const std::string_view path = std::string_view(request.path).substr(prefix_.size());
  if (path.empty()) return {200, "text/html; charset=utf-8", served_document()};
  if (path == "viewer.js")
    return {200, "text/javascript; charset=utf-8", std::string(page_script())};
  if (path == "viewer.css") return {200, "text/css; charset=utf-8", std::string(page_style())};
  try {
    std::optional<std::string> json = answer(path, request);
    return json ? http::Response{200, "application/json", std::move(*json)}
                : refusal(404, "There is no such page.");
  } catch (const std::invalid_argument& error) {
    return refusal(400, error.what());
  } catch (const std::exception& error) {
    // A query with a mistake in it is no fault of the request, and a browser would log it as one.
    return {200, "application/json", failure_json(error.what())};
  }
}

std::optional<std::string> Site::answer(std::string_view question, const http::Request& request) {
  const Parameters parameters(request.parameters);
  const trace::RunId run = take_run(question);
  if (question == "status") return status_json(session_.status(), run);
  if (question == "cancel") {
    stopper_of(parameters.text("job")).request_stop();
    return "null";
  }
  const Job job(*this, parameters.text("job"));
  return answer_question(*session_.status().opening, run, question, parameters, request.body,
                         job.stop);
}

/// Either side may come first: a cancellation can overtake its request.
std::stop_source Site::stopper_of(const std::string& job) {
  constexpr std::size_t most_remembered = 1000;
  const std::lock_guard lock(jobs_mutex_);
  if (jobs_.size() > most_remembered) {
    std::erase_if(jobs_, [](const auto& entry) { return entry.second.stop_requested(); });
  }
  return jobs_[job];
}

}  // namespace telltale::view
