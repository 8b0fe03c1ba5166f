# The cases that every host must agree on. scripts/test-hosts runs them.
#
# A configuration names its `rules` and `settings`, and lists its `cases`. A case has:
#
#   request   `method`, `uri`, `headers`, `body`, `ending`. By default a GET of /, or a form's POST, to shop.test.
#   response  `status`, `headers`, `body`, `ending`. By default a short page of HTML.
#   expect    `allow`, or the verdict's `status`, `rule` and `notices`; each is none unless it is given.
#             With a status, the `action` is `block` by default. `applied: false` says that servers forward it anyway.
#   skip      Hosts that cannot see the case, with the reason. test_hosts.py names them, and `log` stands for
#             the replay of the proxy's log.
#
# A header with a list of values is repeated. A message with Transfer-Encoding is sent in chunks. `ending: break`
# closes the connection a byte before the body's end, and a request's `ending: stall` waits there.
#
# A body is a text, a list of bodies to join, or one of:
#
#   {repeat: BODY, times: N}    {pad: BODY, to: SIZE}, which puts letters before it    {cut: BODY, by: SIZE}
#   {gzip: BODY}    {zlib: BODY}    {raw_deflate: BODY}    {br: BODY}    {zstd: BODY}
#   {file: PATH}    {hex: DIGITS}    {text: TEXT, in: CHARSET}

# How each host spells a setting. `cli` is for every command and `proxy` for that one alone. A host that is not named
# has no such setting. c_host.c and tower_host.rs are given NAME=VALUE, or what `api` says.
settings:
  backtracking_steps:
    {cli: "--backtracking-steps {value}", python: backtracking_steps, nginx: "tamis_backtracking_steps {value}"}
  body_limit: {cli: "--body-limit {value}", python: body_limit, nginx: "tamis_body_limit {value}"}
  body_timeout: {proxy: "--client-timeout {value}", nginx: "tamis_body_timeout {value}s"}
  buffer_limit: {proxy: "--buffer-limit {value}", nginx: "tamis_buffer_limit {value}"}
  detect_only: {proxy: --detect-only, nginx: tamis detect}
  image_indexes:
    {cli: "--image-index {key}={value}", nginx: "tamis_image_index {key} {value}", api: "image_indexes={key}={value}"}
  invalid_host: {cli: "--invalid-host {value}", python: invalid_host, nginx: "tamis_invalid_host {value}"}
  limits:
    {cli: "--limit {key}={value}", python: limits, nginx: "tamis_limit {key} {value}", api: "limits={key}={value}"}
  partial_request: {cli: "--partial-request {value}", python: partial_request, nginx: "tamis_partial_request {value}"}
  partial_response:
    {cli: "--partial-response {value}", python: partial_response, nginx: "tamis_partial_response {value}"}

codes_without_a_case:
  overloaded: It takes a full thread pool.
  internal_error: It takes a fault in the host.
  record_incomplete: It takes a line of a log.

reasons:
  - &nginx_answers {nginx: nginx answers this head itself.}
  - &timing
    eval explain test diff python c_evaluate: A record does not say how its bytes arrived.
    nginx: nginx ends the exchange itself, and does not tell modules why.
  - &memory {eval explain test diff python c_evaluate: A replay buffers no bodies.}
  - &pictures
    python: The Python package gives rules no image indexes.
    log: The log keeps no picture.
  - &response_not_logged {log: The log keeps only the start of a long response and marks it as incomplete.}

rules:
  head.yaml: |
    - {id: no-admin, action: block, expression: http.request.uri.path eq "/admin"}
    - {id: doubtful, action: managed_challenge, expression: http.request.uri.path eq "/doubt"}
    - id: moved
      action: redirect
      expression: http.request.uri.path eq "/old"
      action_parameters: {from_value: {target_url: {value: "https://shop.test/new"}, status_code: 308}}
    - id: go-back
      action: redirect
      expression: http.request.uri.path eq "/back"
      action_parameters: {from_value: {target_url: {expression: 'http.request.headers["x-back"][0]'}}}
    - id: own-page
      action: block
      expression: http.request.uri.path eq "/tea"
      action_parameters: {response: {status_code: 418, content_type: text/plain, content: No coffee.}}
    - id: rewritten
      action: rewrite
      expression: http.request.uri.path eq "/short"
      action_parameters: {uri: {path: {value: /long}}}
  body.yaml: |
    - {id: evil-body, action: block, expression: http.request.body.raw contains "evil"}
  joined.yaml: |
    - {id: joined, action: block, expression: 'ends_with(concat(http.request.body.raw, http.request.body.raw), "l")'}
  pictures.yaml: |
    - id: listed
      action: block
      expression: >-
        image_listed(http.request.body.raw, "spam") or any(image_listed(http.request.body.multipart.values[*], "spam"))
  phases.conf: |
    SecRuleEngine On
    SecRequestBodyAccess On
    SecRequestBodyLimit 1000
    SecRequestBodyLimitAction ProcessPartial
    SecResponseBodyAccess On
    SecResponseBodyMimeType text/html text/event-stream
    SecResponseBodyLimit 1000
    SecResponseBodyLimitAction ProcessPartial
    SecRule REQUEST_HEADERS:X-Early "@streq stop" "id:1,phase:1,deny,log,status:406"
    SecRule ARGS "@contains evil" "id:2,phase:2,deny,log"
    SecRule RESPONSE_HEADERS:X-Debug "@streq on" "id:3,phase:3,deny,log,status:502"
    SecRule RESPONSE_BODY "@contains stack trace" "id:4,phase:4,deny,log,status:500"
    SecRule RESPONSE_BODY "@contains logged out" "id:5,phase:4,log,redirect:/login"
  reject.conf: |
    SecRequestBodyLimitAction Reject
    SecResponseBodyLimitAction Reject
  detection-only.conf: |
    SecRuleEngine DetectionOnly
  limits.conf: |
    SecRuleEngine On
    SecRequestBodyAccess On
    SecRequestBodyNoFilesLimit 2000
    SecRequestBodyJsonDepthLimit 3
    SecArgumentsLimit 3
    SecRule REQUEST_HEADERS:Content-Type "@endsWith json" "id:1,phase:1,pass,nolog,ctl:requestBodyProcessor=JSON"
    SecRule REQUEST_HEADERS:Content-Type "@endsWith xml" "id:2,phase:1,pass,nolog,ctl:requestBodyProcessor=XML"
    SecRule REQBODY_ERROR "@eq 1" "id:3,phase:2,deny,log,status:400"
    SecRule ARGS|XML:/* "@contains evil" "id:4,phase:2,deny,log"
    SecRule ARGS:copy "@unconditionalMatch" "id:5,phase:2,pass,nolog,setvar:tx.copy=%{MATCHED_VAR}"
    SecRule ARGS:keep "@unconditionalMatch" "id:6,phase:2,pass,nolog,initcol:ip=a,setvar:ip.kept=%{MATCHED_VAR}"
    SecRule ARGS:pattern "@rx ^%{ARGS.pattern}x" "id:7,phase:2,pass,nolog"
    SecRule ARGS:twice "@rx ^(a+)+\1b" "id:8,phase:2,pass,nolog"
    SecRule ARGS:digits "@rxGlobal \d" "id:9,phase:2,pass,nolog,capture"
    SecRule ARGS:address "@geoLookup" "id:10,phase:2,pass,nolog"
    SecRule ARGS:stop "@rx ^(a+)+\1b" "id:11,phase:2,deny,log"
  marker.yaml: |
    - id: "1"
      action: block
      expression: starts_with(http.request.uri.path, "/admin") or http.host eq "internal.test"
    - id: "2"
      action: block
      expression: >-
        any(http.request.uri.args["q"][*] eq "forbidden") or any(http.request.cookies["q"][*] eq "forbidden")
        or any(http.request.body.form["q"][*] eq "forbidden") or any(http.request.body.json["q"][*] eq "forbidden")
        or any(http.request.body.multipart["q"][*] eq "forbidden")
  marker.conf: |
    SecRule REQUEST_FILENAME|SERVER_NAME "@rx ^(/admin|internal\.test$)" "id:1,phase:1,deny,log"
    SecRule ARGS:q|ARGS:json.q|REQUEST_COOKIES:q|XML:/* "@streq forbidden" "id:2,phase:2,deny,log"
  lookup.yaml: |
    - id: public
      action: skip
      action_parameters: {ruleset: current}
      expression: starts_with(http.request.uri.path, "/public")
    - id: lookup
      action: block
      expression: http.request.uri.path eq "/signin" and lookup_json_string(http.request.body.raw, "q") eq "forbidden"
    - {id: watched, action: log, expression: http.request.uri.path eq "/watched" and http.request.body.raw contains "evil"}
    - {id: banned, action: block, expression: http.user_agent eq "banned"}
  exempt.conf: |
    SecRequestBodyLimit 1000
    SecRule REQUEST_FILENAME "@streq /no-access" "id:1,phase:1,pass,nolog,ctl:requestBodyAccess=Off"
    SecRule REQUEST_FILENAME "@streq /off" "id:2,phase:1,pass,nolog,ctl:ruleEngine=Off"
    SecRule REQUEST_FILENAME "@streq /detect" "id:3,phase:1,pass,nolog,ctl:ruleEngine=DetectionOnly"
    SecRule REQUEST_FILENAME "@streq /allow" "id:4,phase:1,allow,nolog"
    SecRule REQUEST_FILENAME "@streq /large" "id:5,phase:1,pass,nolog,ctl:requestBodyLimit=400000"
    SecRule REQUEST_HEADERS:User-Agent "@streq banned" "id:6,phase:2,deny,log"
    SecRule ARGS "@contains evil" "id:7,phase:2,deny,log"
  signin.conf: |
    SecRequestBodyNoFilesLimit 1000
    SecRule REQUEST_FILENAME "@streq /signin" "id:1,phase:2,deny,log,chain"
    SecRule ARGS "@contains evil"
  rules-decide.conf: |
    SecRule REQBODY_ERROR "!@eq 0" "id:9,phase:2,deny,log"
    SecRuleRemoveById 9
  unchecked.yaml: |
    - {id: unchecked, action: log, expression: image_unchecked(http.request.body.raw)}
  implied.yaml: |
    - {id: workers, action: block, expression: 'not cf.worker.upstream_zone in {"shop.test" ""} or cf.threat_score ne 0'}
    - {id: plan, action: block, expression: http.request.uri.path eq "/plan" and cf.zone.plan eq "ENT"}
    - {id: seed, action: block, expression: 'http.request.uri.path eq "/seed" and hash_in_range(0, 10, cf.random_seed) lt 10'}

configurations:
  defaults:
    rules: [head.yaml, body.yaml]
    cases:
      - {name: nothing matches, expect: allow}
      - {name: a block, request: {uri: /admin}, expect: {status: 403, rule: no-admin}}
      - {name: a block with its own status, request: {uri: /tea}, expect: {status: 418, rule: own-page}}
      - {name: a redirect, request: {uri: /old}, expect: {action: redirect, status: 308, rule: moved}}
      - {name: a challenge, request: {uri: /doubt}, expect: {action: managed_challenge, status: 403, rule: doubtful}}
      - {name: a redirect to nowhere, request: {uri: /back}, expect: {notices: [redirect_target_missing]}}
      - {name: a rewrite, request: {uri: /short}, expect: {notices: [action_not_applied]}}
      - {name: a body of 1 MiB, request: {body: {pad: fine, to: 1048576}}, expect: allow}
      - name: a match at the end of 1 MiB
        request: {body: {pad: evil, to: 1048576}}
        expect: {status: 403, rule: evil-body}
      - name: a body of 1 MiB and a byte
        request: {body: {pad: fine, to: 1048577}}
        expect: &too_long {status: 413, notices: [request_body_truncated]}
      - name: a gzip bomb
        request: {headers: &gzip {Content-Encoding: gzip}, body: {gzip: {pad: evil, to: 50000000}}}
        expect: *too_long
      - name: a response that no rule reads
        response: {headers: &unknown {Content-Encoding: compress}, body: {pad: evil, to: 2000000}}
        expect: allow

      - {name: a host with a port, request: {headers: {Host: "[::1]:80"}}, expect: allow}
      - name: a host with an invalid port
        request: {headers: &invalid_host {Host: "shop.test:x"}}
        expect: {status: 400, notices: [invalid_host]}
      - name: an invalid host overrules a rule
        request: {uri: /old, headers: *invalid_host}
        expect: {status: 400, notices: [invalid_host]}
      - name: two hosts
        request: &two_hosts {headers: {Host: [shop.test, other.test]}}
        expect: &malformed {status: 400, notices: [malformed_request]}
        skip: *nginx_answers
      - {name: an empty host, request: {headers: {Host: ""}}, expect: *malformed, skip: *nginx_answers}
      - name: a length beside chunks
        request: {headers: {Content-Length: 4, Transfer-Encoding: chunked}, body: fine}
        expect: *malformed
        skip: {<<: *nginx_answers, tower: hyper drops the length before a layer sees it.}
      - name: two lengths
        request: {headers: {Content-Length: [4, 5]}, body: fine}
        expect: *malformed
        skip: {<<: *nginx_answers, tower proxy: hyper answers this head itself.}
      - name: another transfer coding
        request: {headers: {Transfer-Encoding: "gzip, chunked"}, body: {gzip: evil}}
        expect: *malformed
        skip: *nginx_answers

  no rule reads a body:
    rules: [head.yaml]
    settings: {body_limit: 1000}
    cases:
      - {name: a long body, request: {body: {pad: evil, to: 5000}}, expect: allow}
      - {name: an unknown coding, request: {headers: *unknown, body: evil}, expect: allow}

  codings:
    rules: [head.yaml, body.yaml]
    settings: {body_limit: 1000}
    cases:
      - name: chunks up to the limit
        request: {headers: &chunked {Transfer-Encoding: chunked}, body: &full {pad: fine, to: 1000}}
        expect: allow
      - name: chunks past the limit
        request: {headers: *chunked, body: &over {pad: evil, to: 1001}}
        expect: *too_long
      - name: a match across two chunks
        request: {headers: *chunked, body: {pad: evil, to: 302}}
        expect: &evil {status: 403, rule: evil-body}
      - name: a match before the limit of a long body
        request: {body: [evil, *over]}
        expect: {status: 403, rule: evil-body, notices: [request_body_truncated]}
      - {name: identity, request: {headers: {Content-Encoding: identity}, body: evil}, expect: *evil}
      - {name: harmless gzip, request: {headers: *gzip, body: {gzip: fine}}, expect: allow}
      - {name: gzip, request: {headers: *gzip, body: {gzip: &hidden {repeat: "q=evil&", times: 20}}}, expect: *evil}
      - {name: x-gzip in capitals, request: {headers: {Content-Encoding: X-GZIP}, body: {gzip: *hidden}}, expect: *evil}
      - {name: a second gzip member, request: {headers: *gzip, body: [gzip: fine, gzip: *hidden]}, expect: *evil}
      - {name: zlib, request: {headers: &deflate {Content-Encoding: deflate}, body: {zlib: *hidden}}, expect: *evil}
      - {name: raw deflate, request: {headers: *deflate, body: {raw_deflate: *hidden}}, expect: *evil}
      - {name: gzip in chunks, request: {headers: {<<: [*gzip, *chunked]}, body: {gzip: *hidden}}, expect: *evil}
      - {name: br, request: {headers: &br {Content-Encoding: br}, body: {br: *hidden}}, expect: *evil}
      - {name: zstd, request: {headers: &zstd {Content-Encoding: zstd}, body: {zstd: *hidden}}, expect: *evil}
      - {name: a second zstd frame, request: {headers: *zstd, body: [zstd: fine, zstd: *hidden]}, expect: *evil}
      - {name: harmless br, request: {headers: *br, body: {br: fine}}, expect: allow}
      - {name: harmless zstd, request: {headers: *zstd, body: {zstd: fine}}, expect: allow}
      - {name: a br bomb, request: {headers: *br, body: {br: {pad: evil, to: 20000000}}}, expect: *too_long}
      - {name: a zstd bomb, request: {headers: *zstd, body: {zstd: {pad: evil, to: 20000000}}}, expect: *too_long}
      - name: two codings in two headers
        request: {headers: {Content-Encoding: [deflate, gzip]}, body: {gzip: {zlib: *hidden}}}
        expect: &undecodable {status: 415, notices: [request_body_undecodable]}
      - name: four codings
        request: &four_codings
          {headers: {Content-Encoding: "gzip, gzip, gzip, gzip"}, body: {gzip: {gzip: {gzip: {gzip: *hidden}}}}}
        expect: *undecodable
      - {name: bytes after br, request: {headers: *br, body: [br: fine, more]}, expect: *undecodable}
      - {name: bytes after zstd, request: {headers: *zstd, body: [zstd: fine, more]}, expect: *undecodable}
      - {name: an unknown coding, request: {headers: *unknown, body: fine}, expect: *undecodable}
      - {name: an unknown coding and no body, request: {method: POST, headers: *unknown}, expect: allow}
      - name: an unknown coding is inspected as sent
        request: {headers: *unknown, body: evil}
        expect: {status: 403, rule: evil-body, notices: [request_body_undecodable]}
      - {name: text that claims to be gzip, request: {headers: *gzip, body: fine}, expect: *undecodable}
      - {name: gzip cut short, request: {headers: *gzip, body: {cut: {gzip: *hidden}, by: 4}}, expect: *undecodable}
      - {name: bytes after zlib, request: {headers: *deflate, body: [zlib: fine, more]}, expect: *undecodable}
      - {name: gzip that is not declared, request: {body: {gzip: *hidden}}, expect: allow}
      - {name: gzip that inflates to the limit, request: {headers: *gzip, body: {gzip: *full}}, expect: allow}
      - {name: gzip that inflates past the limit, request: {headers: *gzip, body: {gzip: *over}}, expect: *too_long}
      - name: gzip that is past the limit only as sent
        request: {headers: *gzip, body: [{repeat: {gzip: ""}, times: 50}, gzip: *hidden]}
        expect: *too_long
      - name: a bomb within a bomb
        request: {headers: {Content-Encoding: "gzip, gzip"}, body: {gzip: {gzip: {pad: evil, to: 20000000}}}}
        expect: *undecodable

  seclang:
    rules: [phases.conf]
    cases:
      - {name: nothing matches, request: {body: q=fine}, expect: allow}
      - {name: phase 1, request: &early {headers: {X-Early: stop}}, expect: {status: 406, rule: 1}}
      - name: phase 1 comes before the body is read
        request: {<<: *early, body: *over}
        expect: {status: 406, rule: 1}
      - {name: phase 2, request: {body: q=evil}, expect: {status: 403, rule: 2}}
      - {name: a body up to the limit, request: {body: *full}, expect: allow}
      - {name: ProcessPartial, request: {body: *over}, expect: &flagged {notices: [request_body_truncated]}}
      - {name: gzip, request: {headers: *gzip, body: {gzip: *hidden}}, expect: {status: 403, rule: 2}}
      - {name: gzip that inflates past the limit, request: {headers: *gzip, body: {gzip: *over}}, expect: *flagged}
      - {name: an unknown coding, request: {headers: *unknown, body: q=fine}, expect: *undecodable}
      - {name: an invalid host, request: {headers: *invalid_host}, expect: {status: 400, notices: [invalid_host]}}

      - {name: phase 3, response: {headers: {X-Debug: "on"}}, expect: {status: 502, rule: 3}}
      - {name: phase 4, response: {body: stack trace}, expect: &leak {status: 500, rule: 4}}
      - {name: a redirect in phase 4, response: {body: logged out}, expect: {action: redirect, status: 302, rule: 5}}
      - {name: an error page, response: {status: 404, body: stack trace}, expect: *leak}
      - name: a type that is not read
        response: {headers: {Content-Type: image/png}, body: stack trace}
        expect: allow
      - {name: a response up to the limit, response: {body: *full}, expect: allow}
      - name: a match at the end of a response in chunks
        response: {headers: *chunked, body: {pad: stack trace, to: 1000}}
        expect: *leak
      - name: a response past the limit
        response: {body: &long_leak {pad: stack trace, to: 1001}}
        expect: &passed_in_part {notices: [response_body_truncated]}
      - name: a response in chunks far past the limit
        response: {headers: *chunked, body: {pad: stack trace, to: 300000}}
        expect: *passed_in_part
      - name: a match before the limit of a long response
        response: {body: [stack trace, *over]}
        expect: {status: 500, rule: 4, notices: [response_body_truncated]}
      - {name: a harmless gzip response, response: {headers: *gzip, body: {gzip: fine}}, expect: allow}
      - name: a gzip response
        response: {headers: *gzip, body: {gzip: &hidden_leak {repeat: stack trace, times: 20}}}
        expect: *leak
      - {name: a br response, response: {headers: *br, body: {br: *hidden_leak}}, expect: *leak}
      - name: the first of two ranges
        response: {status: 206, headers: {Content-Range: bytes 0-4/11}, body: stack}
        expect: &split {status: 502, notices: [response_range]}
      - name: the second of two ranges
        response: {status: 206, headers: {Content-Range: bytes 5-10/11}, body: " trace"}
        expect: *split
      - {name: a range that is whole, response: {status: 206, headers: {Content-Range: bytes 0-3/4}}, expect: allow}
      - name: a range after all that rules read
        response: {status: 206, headers: {Content-Range: bytes 1000-1003/5000}}
        expect: allow
      - name: a range of a type that is not read
        response: {status: 206, headers: {Content-Type: video/mp4, Content-Range: bytes 0-3/5000}}
        expect: allow
      - {name: a raw deflate response, response: {headers: *deflate, body: {raw_deflate: *hidden_leak}}, expect: *leak}
      - name: a response that is a bomb
        response: {headers: *gzip, body: {gzip: {pad: stack trace, to: 500000}}}
        expect: *passed_in_part
      - name: a response in an unknown coding
        response: {headers: *unknown}
        expect: {notices: [response_body_undecodable]}
      - name: an event stream
        response: &events {headers: {Content-Type: text/event-stream; charset=utf-8}, body: "data: stack trace\n\n"}
        expect: {notices: [response_event_stream]}

  seclang rejects:
    rules: [phases.conf, reject.conf]
    settings: {partial_request: pass}
    cases:
      - {name: both bodies up to the limit, request: {body: *full}, response: {body: *full}, expect: allow}
      - {name: a body past the limit, request: {body: *over}, expect: *too_long}
      - name: a response past the limit
        response: {body: *long_leak}
        expect: {status: 500, notices: [response_body_truncated]}
        skip: *response_not_logged

  both languages:
    rules: [head.yaml, body.yaml, phases.conf]
    settings: {body_limit: 2000}
    cases:
      - {name: the first file goes first, request: {body: q=evil}, expect: *evil}
      - {name: the lower limit allows a part, request: {body: {pad: fine, to: 1001}}, expect: *flagged}
      - {name: the higher limit refuses, request: {body: {pad: fine, to: 2001}}, expect: *too_long}
      - name: the higher limit is still read
        request: {body: {pad: evil, to: 2000}}
        expect: {status: 403, rule: evil-body, notices: [request_body_truncated]}

  lenient:
    rules: [head.yaml, body.yaml, phases.conf]
    settings: {body_limit: 1000, partial_request: pass, invalid_host: pass, limits: {content-codings: 4}}
    cases:
      - name: a long body
        request: {body: {pad: evil, to: 300000}}
        expect: *flagged
      - {name: a long body in chunks, request: {headers: *chunked, body: {pad: evil, to: 5000}}, expect: *flagged}
      - {name: a bomb, request: {headers: *gzip, body: {gzip: {pad: evil, to: 500000}}}, expect: *flagged}
      - {name: an unknown coding, request: {headers: *unknown, body: fine}, expect: {notices: [request_body_undecodable]}}
      - {name: four codings under a raised limit, request: *four_codings, expect: *evil}
      - name: the response to a long body is still judged
        request: {body: *over}
        response: {body: stack trace}
        expect: {status: 500, rule: 4, notices: [request_body_truncated]}
      - {name: an invalid host, request: {headers: *invalid_host}, expect: {notices: [invalid_host]}}
      - name: an invalid host and a rule
        request: {uri: /admin, headers: *invalid_host}
        expect: {status: 403, rule: no-admin, notices: [invalid_host]}
      - {name: two hosts, request: *two_hosts, expect: *malformed, skip: *nginx_answers}

  strict responses:
    rules: [phases.conf]
    settings: {partial_response: refuse}
    cases:
      - {name: up to the limit, response: {headers: *chunked, body: *full}, expect: allow}
      - name: past the limit
        response: {body: *long_leak}
        expect: {status: 502, notices: [response_body_truncated]}
        skip: *response_not_logged
      - name: an unknown coding
        response: {headers: *unknown}
        expect: &bad_response {status: 502, notices: [response_body_undecodable]}
      - name: damaged gzip
        response: {headers: *gzip, body: {cut: {gzip: fine}, by: 4}}
        expect: *bad_response
      - {name: an event stream, response: *events, expect: {status: 502, notices: [response_event_stream]}}
      - name: the answer to HEAD
        request: {method: HEAD}
        response: {headers: {<<: *unknown, Content-Length: 5000}, body: ""}
        expect: allow
      - {name: no content, response: {status: 204, headers: *unknown, body: ""}, expect: allow}
      - name: not modified
        response: {status: 304, headers: {<<: *gzip, Content-Length: 5000}, body: ""}
        expect: allow
      - {name: an empty body, response: {headers: {<<: *unknown, Content-Length: 0}, body: ""}, expect: allow}

  detection:
    rules: [head.yaml, body.yaml, phases.conf]
    settings: {detect_only: true, body_limit: 1000, partial_response: refuse}
    cases:
      - {name: nothing matches, request: {body: q=fine}, expect: allow}
      - {name: a block, request: {uri: /admin}, expect: {status: 403, rule: no-admin, applied: false}}
      - {name: phase 1, request: {<<: *early, body: q=fine}, expect: {status: 406, rule: 1, applied: false}}
      - {name: gzip, request: {headers: *gzip, body: {gzip: *hidden}}, expect: {<<: *evil, applied: false}}
      - {name: a long body, request: {body: {pad: evil, to: 300000}}, expect: {<<: *too_long, applied: false}}
      - {name: an unknown coding, request: {headers: *unknown, body: fine}, expect: {<<: *undecodable, applied: false}}
      - name: an invalid host
        request: {headers: *invalid_host}
        expect: {status: 400, notices: [invalid_host], applied: false}
      - {name: two hosts are still refused, request: *two_hosts, expect: *malformed, skip: *nginx_answers}
      - {name: phase 3, response: {headers: {X-Debug: "on"}}, expect: {status: 502, rule: 3, applied: false}}
      - {name: phase 4, response: {body: stack trace}, expect: {<<: *leak, applied: false}}
      - name: a gzip response in chunks
        response: {headers: {<<: [*gzip, *chunked]}, body: {gzip: *hidden_leak}}
        expect: {<<: *leak, applied: false}
      - name: a long response
        response: {body: {pad: stack trace, to: 300000}}
        expect: {status: 502, notices: [response_body_truncated], applied: false}
        skip: *response_not_logged

  seclang detects:
    rules: [phases.conf, detection-only.conf]
    cases:
      - {name: matches stop nothing, request: {body: q=evil}, response: {body: stack trace}, expect: allow}
      - {name: a long body is forwarded, request: {body: *over}, expect: *flagged}
      - name: so is an unknown coding
        request: {headers: *unknown, body: q=fine}
        expect: {notices: [request_body_undecodable]}

  seclang limits:
    rules: [limits.conf]
    settings:
      backtracking_steps: 1000
      limits: {body-expansion: 100, part-headers: 2, macro-size: 500, collection-size: 400, regex-matches: 3}
    cases:
      - {name: a form up to its limit, request: {body: {pad: fine, to: 2000}}, expect: allow}
      - name: a form past its limit
        request: {body: {pad: fine, to: 2001}}
        expect: {status: 400, rule: 3, notices: [arguments_too_large]}
      - {name: three arguments, request: {body: a=1&b=2&c=evil}, expect: {status: 403, rule: 4}}
      - {name: four arguments, request: {body: a=1&b=2&c=3&d=evil}, expect: {status: 413, notices: [too_many_arguments]}}
      - name: JSON three deep
        request: {headers: &json {Content-Type: application/json}, body: '[[["evil"]]]'}
        expect: {status: 403, rule: 4}
      - name: JSON four deep
        request: {headers: *json, body: '[[[["evil"]]]]'}
        expect: {status: 400, rule: 3, notices: [json_too_deep]}
      - name: an entity used once
        request:
          headers: &xml {Content-Type: text/xml}
          body: [&entity ['<!DOCTYPE a [<!ENTITY e "', {pad: evil, to: 200}, '">]>'], "<a>&e;</a>"]
        expect: {status: 403, rule: 4}
      - name: an entity used too often
        request: {headers: *xml, body: [*entity, <a>, {repeat: "&e;", times: 50}, </a>]}
        expect: {status: 400, rule: 3, notices: [body_expansion]}
      - name: a part with two headers
        request:
          headers: &multipart {Content-Type: multipart/form-data; boundary=boundary}
          body:
            - &part "--boundary\r\nContent-Disposition: form-data; name=\"f\"\r\n"
            - "A: 1\r\n\r\nevil"
            - &last_part "\r\n--boundary--\r\n"
        expect: {status: 403, rule: 4}
      - name: a part with three headers
        request: {headers: *multipart, body: [*part, "A: 1\r\nB: 2\r\n\r\nevil", *last_part]}
        expect: {status: 400, rule: 3, notices: [too_many_part_headers]}
      - {name: a macro up to its limit, request: {body: [copy=, {pad: "", to: 500}]}, expect: allow}
      - name: a macro past its limit
        request: {body: [copy=, {pad: "", to: 501}]}
        expect: {status: 413, notices: [macro_too_large]}
      - {name: a value that a collection keeps, request: {body: [keep=, {pad: "", to: 100}]}, expect: allow}
      - name: a value that a collection cuts
        request: {body: [keep=, {pad: "", to: 101}]}
        expect: {notices: [collection_full]}
      - {name: a macro that makes a regex, request: {body: pattern=(a)}, expect: allow}
      - {name: a macro that breaks a regex, request: {body: pattern=(a}, expect: {notices: [regex_unusable]}}
      - {name: a little backtracking, request: {body: twice=aab}, expect: allow}
      - name: too much backtracking
        request: {body: [twice=, {pad: cb, to: 40}]}
        expect: {notices: [regex_out_of_steps]}
      - name: too much backtracking in a rule that stops
        request: {body: [stop=, {pad: cb, to: 40}]}
        expect: {status: 400, notices: [regex_out_of_steps]}
      - {name: three regex matches, request: {body: digits=123}, expect: allow}
      - {name: four regex matches, request: {body: digits=1234}, expect: {status: 413, notices: [too_many_regex_matches]}}
      - {name: no geolocation database, request: {body: address=192.0.2.1}, expect: {notices: [no_geoip_database]}}

  function results:
    rules: [joined.yaml]
    settings: {limits: {result-size: 2000}}
    cases:
      - {name: up to the limit, request: {body: {pad: evil, to: 1000}}, expect: {status: 403, rule: joined}}
      - {name: past the limit, request: {body: {pad: evil, to: 1001}}, expect: {status: 413, notices: [result_too_large]}}

  pictures:
    rules: [pictures.yaml]
    settings: {image_indexes: {spam: corpora/hashes/partner.csv}, limits: {images: 1}}
    cases:
      - name: not listed
        request: {body: &unlisted {file: corpora/hashes/uploads/a.jpg}}
        expect: allow
        skip: *pictures
      - name: listed
        request: {body: &listed {file: corpora/hashes/uploads/e.jpg}}
        expect: {status: 403, rule: listed}
        skip: *pictures
      - name: listed and compressed
        request: {headers: *gzip, body: {gzip: *listed}}
        expect: {status: 403, rule: listed}
        skip: *pictures
      - name: damaged
        request: {body: {cut: *listed, by: 3100}}
        expect: {status: 415, notices: [image_undecodable]}
        skip: *pictures
      - name: featureless
        request: {body: {file: corpora/hashes/uploads/f.png}}
        expect: {notices: [image_low_quality]}
        skip: *pictures
      - name: one too many
        request: {headers: *multipart, body: [*part, "\r\n", *unlisted, "\r\n", *part, "\r\n", *listed, *last_part]}
        expect: {status: 413, notices: [too_many_images]}
        skip: *pictures

  small pictures only:
    rules: [pictures.yaml]
    settings: {image_indexes: {spam: corpora/hashes/partner.csv}, limits: {image-pixels: 100}}
    cases:
      - {name: too many pixels, request: {body: *listed}, expect: {status: 413, notices: [image_too_large]}, skip: *pictures}

  little time and memory:
    rules: [phases.conf]
    settings: {body_timeout: 1, buffer_limit: 900}
    cases:
      - {name: two bodies that just fit, request: {body: {pad: fine, to: 896}}, response: {body: fine}, expect: allow}
      - name: a body that does not fit
        request: {body: {pad: fine, to: 901}}
        expect: &no_room {status: 503, notices: [buffer_full]}
        skip: *memory
      - name: a response that does not fit beside its request
        request: {body: {pad: fine, to: 897}}
        response: {body: fine}
        expect: *no_room
        skip: *memory
      - name: a body that does not fit once inflated
        request: {headers: *gzip, body: {gzip: {pad: fine, to: 900}}}
        expect: *no_room
        skip: *memory
      - name: a request that stalls
        request: {body: q=fine, ending: stall}
        expect: {status: 408, notices: [request_body_timeout]}
        skip: *timing
      - name: a request that breaks off
        request: {body: q=fine, ending: break}
        expect: {status: 400, notices: [request_body_broken]}
        skip: *timing
      - name: a response that breaks off
        response: {ending: break}
        expect: {status: 502, notices: [response_body_broken]}
        skip: *timing

  spellings in both languages:
    rules: [marker.yaml]
    cases: &spellings
      - {name: an escape in the path, request: {uri: /%61dmin}, expect: &path {status: 403, rule: 1}}
      - name: dots that only nginx resolves
        request: {uri: /x/..%2fadmin}
        expect: &other_path {status: 403, rule: 1, notices: [other_reading]}
      - {name: an escaped slash, request: {uri: /%2fadmin}, expect: *other_path}
      - {name: dots that only Tomcat resolves, request: {uri: "/x/..;/admin"}, expect: *other_path}
      - {name: an escaped slash that no rule minds, request: {uri: /api/projects/a%2Fb}, expect: allow}
      - {name: an escape in a name, request: {uri: "/?%71=%66orbidden"}, expect: &marked {status: 403, rule: 2}}
      - {name: an escape in a form, request: {body: "%71=%66orbidden"}, expect: *marked}
      - name: a fragment
        request: {uri: "/?a=#&q=forbidden"}
        expect: {status: 400, notices: [invalid_target]}
        skip: {tower proxy: "hyper drops a fragment, so neither the rules nor the upstream get it."}
      - {name: JSON, request: {headers: *json, body: '{"a": [1], "\u0071": "forbidden"}'}, expect: *marked}
      - {name: a JSON key in capitals, request: {headers: *json, body: '{"Q": "forbidden"}'}, expect: *marked}
      - {name: a JSON key twice, request: {headers: *json, body: '{"q": "forbidden", "q": 1}'}, expect: *marked}
      - name: JSON that only some parsers take
        request: {headers: *json, body: '{/**/"q": "forbidden"}'}
        expect: &bad_body {status: 400, notices: [body_malformed]}
      - {name: a JSON type and no body, request: {headers: *json}, expect: allow}
      - name: JSON in UTF-16
        request: {headers: *json, body: {text: '{"q": "forbidden"}', in: utf-16}}
        expect: *undecodable
      - name: a form in UTF-7
        request: {headers: {Content-Type: application/x-www-form-urlencoded; charset=utf-7}, body: q=%2BAGY-orbidden}
        expect: *undecodable
      - name: a form in Latin-1
        request: {headers: {Content-Type: application/x-www-form-urlencoded; charset=ISO-8859-1}, body: q=%E9}
        expect: allow
      - name: a part
        request:
          headers: *multipart
          body: [&q "--boundary\r\nContent-Disposition: form-data; name=\"q\"\r\n", "\r\nforbidden", *last_part]
        expect: *marked
      - name: a part in quoted-printable
        request: {headers: *multipart, body: [*q, "Content-Transfer-Encoding: quoted-printable\r\n\r\n=66orbidden", *last_part]}
        expect: *undecodable
      - name: a part as Java sends it
        request:
          headers: *multipart
          body: [*q, "Content-Type: text/plain; charset=US-ASCII\r\nContent-Transfer-Encoding: 8bit\r\n\r\nfine", *last_part]
        expect: allow
      - name: a boundary with a charset
        request: {headers: {Content-Type: "multipart/form-data; boundary*=utf-8''boundary"}, body: [*q, "\r\nforbidden", *last_part]}
        expect: &ambiguous {status: 400, notices: [body_ambiguous]}
      - name: a boundary with an escape
        request: {headers: {Content-Type: 'multipart/form-data; boundary="\boundary"'}, body: [*q, "\r\nforbidden", *last_part]}
        expect: *ambiguous
      - name: two boundaries
        request: {headers: {Content-Type: multipart/form-data; boundary=a; boundary=boundary}, body: [*q, "\r\nforbidden", *last_part]}
        expect: *ambiguous
      - {name: a form with no parts as Go sends it, request: {headers: *multipart, body: *last_part}, expect: allow}
      - {name: text in braces, request: {headers: {Content-Type: text/plain}, body: "{name} has"}, expect: allow}
      - {name: a form with a byte-order mark, request: {body: "\uFEFFq=forbidden"}, expect: *marked}
      - {name: JSON with a byte-order mark, request: {headers: *json, body: "\uFEFF{\"q\": 1}"}, expect: allow}
      - name: two content types
        request: {headers: {Content-Type: [application/x-www-form-urlencoded, text/plain]}, body: q=fine}
        expect: *ambiguous
      - {name: no closing delimiter, request: {headers: *multipart, body: [*q, "\r\nfine"]}, expect: *bad_body}
      - name: a form in the name of a gzip file
        request:
          headers: *gzip
          body: [{hex: 1f8b0808000000000003}, "&q=forbidden&", {hex: "0003000000000000000000"}]
        expect: *undecodable
      - {name: a form after gzip, request: {headers: *gzip, body: [gzip: a=1, "&a=forbidden"]}, expect: *undecodable}

  spellings in SecLang:
    rules: [marker.conf]
    cases: *spellings

  Wireshark-syntax fields are normalised:
    rules: [marker.yaml]
    cases:
      - {name: two slashes, request: {uri: //admin}, expect: *path}
      - {name: dots, request: {uri: /x/../admin}, expect: *path}
      - {name: a host in capitals with a dot, request: {headers: {Host: Internal.test.}}, expect: *path}
      - {name: backslashes that nginx ignores, request: {uri: '/admin/x\..\..\y'}, expect: *other_path}
      - {name: a space after a cookie's name, request: {headers: {Cookie: a=1;q =forbidden}}, expect: *marked}
      - {name: a cookie in quotes, request: {headers: {Cookie: 'q="\146orbidden"'}}, expect: *marked}
      - {name: JSON of another type, request: {headers: {Content-Type: text/plain}, body: '{"q": "forbidden"}'}, expect: *marked}
      - {name: a second JSON document, request: {headers: *json, body: '{} {"q": "forbidden"}'}, expect: *marked}

  SecLang has another reading:
    rules: [marker.conf]
    cases:
      - {name: two slashes, request: {uri: //admin}, expect: *other_path}
      - {name: a dot, request: {uri: /./admin}, expect: *other_path}
      - {name: a host in capitals, request: {headers: {Host: INTERNAL.test}}, expect: *other_path}
      - name: a space after a cookie's name
        request: {headers: {Cookie: a=1;q =forbidden}}
        expect: {status: 403, rule: 2, notices: [other_reading]}
      - {name: XML by its type, request: {headers: *xml, body: <a>forbidden</a>}, expect: *marked}
      - {name: JSON with NaN, request: {headers: *json, body: '{"a": NaN, "q": "forbidden"}'}, expect: *bad_body}

  only what a rule can still read:
    rules: [lookup.yaml]
    settings: {body_limit: 1000, body_timeout: 1}
    cases:
      - name: a byte-order mark, NaN and trailing text
        request: {uri: /signin, headers: *json, body: "\uFEFF{\"a\": NaN, \"q\": \"forbidden\"} x"}
        expect: &looked_up {status: 403, rule: lookup}
      - {name: a key twice, request: {uri: /signin, body: &twice '{"q": "forbidden", "q": "fine"}'}, expect: *ambiguous}
      - {name: another key twice, request: {uri: /signin, body: '{"a": 1, "a": 2}'}, expect: allow}
      - {name: a key twice elsewhere, request: {body: *twice}, expect: allow}
      - {name: a long body that is read, request: {uri: /signin, body: *over}, expect: *too_long}
      - {name: a long body elsewhere, request: {body: &upload {pad: evil, to: 300000}}, expect: allow}
      - {name: a long body that is only logged, request: {uri: /watched, body: *upload}, expect: *flagged}
      - name: a skip that holds in one reading only
        request: {uri: /public/..%2fsignin, body: '{"q": "forbidden"}'}
        expect: {<<: *looked_up, notices: [other_reading]}
      - name: a banned client that never finishes its body
        request: {uri: /signin, headers: &banned {User-Agent: banned}, body: "{}", ending: stall}
        expect: {status: 403, rule: banned}

  SecLang exempts:
    rules: [exempt.conf]
    settings: {body_timeout: 1}
    cases:
      - {name: nothing, request: {body: *over}, expect: *too_long}
      - {name: a body from access, request: {uri: /no-access, body: *upload}, expect: allow}
      - {name: a request from the engine, request: {uri: /off, body: *upload}, expect: allow}
      - {name: a request from blocking, request: {uri: /detect, body: *upload}, expect: *flagged}
      - {name: a request by allow, request: {uri: /allow, body: *upload}, expect: allow}
      - {name: a body from the limit, request: {uri: /large, body: {pad: fine, to: 300000}}, expect: allow}
      - {name: but still reads it, request: {uri: /large, body: [q=, *upload]}, expect: {status: 403, rule: 7}}
      - name: no banned client that never finishes its body
        request: {headers: *banned, body: q=fine, ending: stall}
        expect: {status: 403, rule: 6}

  SecLang reads one path:
    rules: [signin.conf]
    cases:
      - {name: padding, request: &padded {uri: /signin, body: *over}, expect: {status: 413, notices: [arguments_too_large]}}
      - {name: a long form elsewhere, request: {body: *upload}, expect: allow}
      - {name: bad JSON, request: &bad_json {uri: /signin, headers: *json, body: "{"}, expect: *bad_body}
      - {name: bad JSON elsewhere, request: {headers: *json, body: "{"}, expect: allow}

  SecLang rules decide on errors:
    rules: [signin.conf, rules-decide.conf]
    cases:
      - {name: padding, request: *padded, expect: {notices: [arguments_too_large]}}
      - {name: bad JSON, request: *bad_json, expect: allow}

  rules decide on pictures:
    rules: [pictures.yaml, unchecked.yaml]
    settings: {image_indexes: {spam: corpora/hashes/partner.csv}}
    cases:
      - {name: damaged, request: {body: {cut: *listed, by: 3100}}, expect: {notices: [image_undecodable]}, skip: *pictures}

  few pixels in a request:
    rules: [pictures.yaml]
    settings: {image_indexes: {spam: corpora/hashes/partner.csv}, limits: {request-pixels: 100}}
    cases:
      - {name: too many, request: {body: *listed}, expect: {status: 413, notices: [too_many_images]}, skip: *pictures}

  fields that nobody supplies:
    rules: [implied.yaml]
    cases:
      - {name: the catalogue's defaults, expect: allow}
      - {name: the plan, request: {uri: /plan}, expect: {status: 403, rule: plan}}
      - {name: the random seed, request: {uri: /seed}, expect: {status: 403, rule: seed}}
