rules:
  - id: audit
    action: log
    description: Anything under /admin
    expression: http.request.uri.path contains "/admin"
  - id: no-admin
    action: block
    expression: http.request.uri.path contains "/admin" and ip.src ne 192.0.2.1
