#include "viewer/server/http/server.hpp"

#include <httplib.h>

int telltale_serve_http(const telltale::http::Service& service) {
  constexpr std::size_t threads = 32;
  constexpr std::size_t largest_request = 1 << 20;
  const char* const loopback = "127.0.0.1";

  httplib::Server server;
  server.new_task_queue = [] { return new httplib::ThreadPool(threads); };
  server.set_payload_max_length(largest_request);
  server.set_keep_alive_max_count(1000);
  server.set_tcp_nodelay(true);
  server.set_default_headers({service.headers.begin(), service.headers.end()});
  // The library's default, SO_REUSEPORT, would let two viewers share a port and each other's
  // requests.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });

  const auto handle = [&](const httplib::Request& request, httplib::Response& response) {
    // On loopback, compressing a picture takes far longer than sending it.
    const_cast<httplib::Request&>(request).headers.erase("Accept-Encoding");
    telltale::http::Response answer =
        service.respond({request.method, request.path, request.get_header_value("Host"),
                         request.get_header_value("Origin"), request.params, request.body});
    response.status = answer.status;
    response.set_header("Content-Type", answer.type);
    response.body = std::move(answer.body);
  };
  server.Get(".*", handle).Post(".*", handle);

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
