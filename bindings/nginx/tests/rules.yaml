rules:
  - id: audit
    action: log
    expression: http.request.uri.query contains "audit"
  - id: no-admin
    action: block
    expression: lower(http.request.uri.path) contains "/admin" or http.host eq "internal.test"
  - id: private
    action: block
    expression: >
      http.request.uri.path in {"/private" "/private/moved" "/a%20b"} or http.request.uri.path.extension eq "bak"
  - id: moved
    action: redirect
    expression: http.request.uri.path eq "/old"
    action_parameters: {from_value: {target_url: {value: "https://example.com/new"}, status_code: 308}}
  - id: own-page
    action: block
    expression: http.user_agent contains "scanner"
    action_parameters: {response: {status_code: 418, content_type: application/json, content: '{"no": 1}'}}
  - id: doubtful
    action: managed_challenge
    expression: http.request.uri.query eq "doubt" and ip.src in $local
  - id: evil-body
    action: block
    expression: http.request.body.raw contains "evil"
  - id: low-score
    action: block
    expression: cf.bot_management.score lt 30
  - id: encrypted
    action: log
    expression: ssl and http.request.version eq "HTTP/2"
  - id: too-often
    action: block
    expression: http.request.uri.query eq "limited"
    ratelimit: {characteristics: [http.user_agent], period: 3600, requests_per_period: 5, mitigation_timeout: 3600}
  - id: often
    action: block
    expression: http.request.uri.query eq "counted"
    ratelimit: {characteristics: [http.user_agent], period: 3600, requests_per_period: 60}
  - id: often-at-origin
    action: block
    expression: starts_with(http.request.uri.path, "/cached/")
    ratelimit: {characteristics: [ip.src], period: 3600, requests_per_period: 2, requests_to_origin: true}
