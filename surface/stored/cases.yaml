- {name: nothing matches, request: {}, expect: {action: allow, rule: null, matched: [inner]}}
- {request: {ip: 192.0.2.1, uri: /admin/login}, expect: {action: allow, matched: [office]}}
- {request: {uri: /%41dmin}, expect: {must_match: [watched], must_not_match: [own-page]}}
- {request: {uri: /admin/login}, expect: {action: block, rule: own-page}}
- {request: {uri: "/a?b", headers: {Host: www.old.example.com}}, expect: redirect}
- {request: {fields: {account.plan: closed}}, expect: serve_error}
- {request: {headers: [[X-Test, challenge]]}, expect: {action: challenge, rule: "7"}}
- {request: {headers: {User-Agent: script}}, expect: js_challenge}
- {request: {method: TRACE}, expect: managed_challenge}
- {request: {uri: /.env}, expect: {action: block, rule: dotfile}}
- {request: {uri: /a.bak}, expect: allow}
- {request: {ip: 198.51.100.1, time: 1, uri: /login, response: {status: 401}}, expect: allow}
- {request: {ip: 198.51.100.1, time: 2, uri: /login, response: {status: 401}}, expect: allow}
- {request: {ip: 198.51.100.1, time: 3, uri: /login}, expect: {rule: failed-logins}}
- {request: {ip: 198.51.100.1, time: 4, uri: /search, response: {headers: {X-Cost: "11"}}}, expect: allow}
- {request: {ip: 198.51.100.1, time: 5, uri: /search}, expect: {rule: costly}}
- {request: {uri: /legacy}, expect: {action: block, matched: [inner, legacy]}}
- {request: {uri: "/?debug=1"}, expect: {action: allow, must_match: ["18"]}}
- {request: {uri: "/?note=forbidden"}, expect: allow}
- request:
    method: POST
    headers: {Content-Type: application/x-www-form-urlencoded}
    body_base64: cT1GT1JCSURERU4=
  expect: {action: block, rule: "1003", must_match: ["1002"]}
- {request: {response: {status: 500}}, expect: {action: allow, must_match: ["1004"]}}
