// The HTTP server, which is a module that `telltale view` loads: cpp-httplib brings OpenSSL and
// Brotli with it, and no other command should wait for those.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace telltale::http {

struct Request {
  std::string method;
  std::string path;
  std::string host;
  std::string origin;  ///< Empty if there is no such header.
  std::multimap<std::string, std::string> parameters;
  std::string body;
};

struct Response {
  int status = 200;
  std::string type;
  std::string body;
};

struct Service {
  int port = 0;                                ///< 0 for any that is free.
  std::map<std::string, std::string> headers;  ///< Of every response.
  std::function<void(int port)> listening;
  /// Called from many threads at once. Must not throw.
  std::function<Response(const Request&)> respond;
};

}  // namespace telltale::http

/// Serves on 127.0.0.1. Returns only if that fails, with `errno`.
extern "C" int telltale_serve_http(const telltale::http::Service& service);
