rules:
  - id: audit
    action: log
    description: Anything under /admin
    expression: http.request.uri.path contains "/admin"
