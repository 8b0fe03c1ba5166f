# Each key and action of a rule file, as the first release read them. Do not edit: add another file.
rules:
  - id: office
    action: skip
    action_parameters: {ruleset: current, phases: [http_ratelimit], products: [bic]}
    expression: ip.src in $office
  - ref: watched
    description: Anything under /admin
    categories: [admin]
    action: log
    expression: starts_with(lower(url_decode(http.request.uri.path)), "/admin")
  - id: "off"
    enabled: false
    action: block
    expression: http.request.uri.path wildcard "*"
  - id: own-page
    action: block
    action_parameters:
      response: {status_code: 451, content_type: text/plain, content: Not here}
    expression: http.request.uri.path matches "^/admin/(login|setup)$"
  - id: moved
    action: redirect
    action_parameters:
      from_value:
        status_code: 308
        preserve_query_string: true
        target_url: {expression: 'concat("https://new.example.com", http.request.uri.path)'}
    expression: http.host in $retired
  - id: closed
    action: serve_error
    action_parameters: {status_code: 503, content_type: text/plain, content: Closed}
    expression: account.plan eq "closed"
  - {action: challenge, expression: 'any(http.request.headers["x-test"][*] eq "challenge")'}
  - {id: script, action: js_challenge, expression: 'http.user_agent contains "script"'}
  - {id: managed, action: managed_challenge, expression: 'http.request.method in {"TRACE" "TRACK"}'}
  - id: inner
    action: execute
    action_parameters:
      id: probes
      overrides:
        categories: [{category: files, action: block}]
        rules: [{id: backup, enabled: false}]
    expression: "true"
  - id: failed-logins
    action: block
    expression: http.request.uri.path eq "/login"
    ratelimit:
      characteristics: [ip.src]
      counting_expression: http.request.uri.path eq "/login" and http.response.code eq 401
      requests_per_period: 1
      period: 60
      mitigation_timeout: 600
      requests_to_origin: true
  - id: costly
    action: block
    expression: http.request.uri.path eq "/search"
    ratelimit: {characteristics: [ip.src], period: 60, score_per_period: 10, score_response_header_name: x-cost}
  - {id: listed, action: block, expression: 'image_listed(http.request.body.raw, "spam")'}
