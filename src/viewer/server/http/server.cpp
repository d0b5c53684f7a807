#include "viewer/server/http/server.hpp"

#include <httplib.h>

#include <optional>

namespace {

constexpr std::size_t largest_body = 1 << 20;

/// For a request whose body is not read to its end, since the library would take the rest for the
/// next request. It closes the connection when a provider fails.
void refuse_and_hang_up(httplib::Response& response, int status) {
  response.status = status;
  response.set_header("Connection", "close");
  response.set_content_provider(1, "text/plain", [](std::size_t, std::size_t, auto& sink) {
    sink.write("\n", 1);
    return false;
  });
}

/// The library reads a body for other methods too, and limits it only if its length is stated.
httplib::Server::HandlerResponse screen(const httplib::Request& request,
                                        httplib::Response& response) {
  const bool has_body = request.has_header("Transfer-Encoding") ||
                        request.get_header_value<std::uint64_t>("Content-Length") != 0;
  if (request.method == "POST"
          ? !request.is_multipart_form_data()
          : (request.method == "GET" || request.method == "HEAD") && !has_body) {
    return httplib::Server::HandlerResponse::Unhandled;
  }
  refuse_and_hang_up(response, 400);
  return httplib::Server::HandlerResponse::Handled;
}

/// Nothing if it is too large, however it is framed or compressed.
std::optional<std::string> read_body(const httplib::ContentReader& content) {
  // A sender that is cut off in the middle may never see the refusal.
  constexpr std::size_t most_discarded = 64 * largest_body;
  std::string body;
  std::size_t size = 0;
  const bool whole = content([&](const char* bytes, std::size_t count) {
    size += count;
    if (size <= largest_body) body.append(bytes, count);
    return size <= most_discarded;
  });
  return whole && size <= largest_body ? std::optional(std::move(body)) : std::nullopt;
}

}  // namespace

int telltale_serve_http(const telltale::http::Service& service) {
  constexpr std::size_t threads = 32;
  const char* const loopback = "127.0.0.1";

  httplib::Server server;
  server.new_task_queue = [] { return new httplib::ThreadPool(threads); };
  server.set_pre_routing_handler(screen);
  server.set_keep_alive_max_count(1000);
  server.set_tcp_nodelay(true);
  server.set_default_headers({service.headers.begin(), service.headers.end()});
  // The library's default, SO_REUSEPORT, would let two viewers share a port and each other's
  // requests.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });

  const auto handle = [&](const httplib::Request& request, httplib::Response& response,
                          std::string body) {
    // On loopback, compressing a picture takes far longer than sending it.
    const_cast<httplib::Request&>(request).headers.erase("Accept-Encoding");
    telltale::http::Response answer =
        service.respond({request.method, request.path, request.get_header_value("Host"),
                         request.get_header_value("Origin"), request.params, std::move(body)});
    response.status = answer.status;
    response.set_header("Content-Type", answer.type);
    response.body = std::move(answer.body);
  };
  server.Get(".*", [&](const httplib::Request& request, httplib::Response& response) {
    handle(request, response, {});
  });
  server.Post(".*", [&](const httplib::Request& request, httplib::Response& response,
                        const httplib::ContentReader& content) {
    std::optional<std::string> body = read_body(content);
    body ? handle(request, response, std::move(*body)) : refuse_and_hang_up(response, 413);
  });

  int port = service.port;
  if (port == 0) {
    port = server.bind_to_any_port(loopback);
  } else if (!server.bind_to_port(loopback, port)) {
    port = -1;
  }
  if (port < 0) return errno;
  service.listening(port);
  server.listen_after_bind();
  return errno;
}
