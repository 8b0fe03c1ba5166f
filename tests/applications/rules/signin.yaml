rules:
  - id: signin
    action: block
    expression: http.request.uri.path eq "/signin" and http.request.body.raw contains "<script>"
