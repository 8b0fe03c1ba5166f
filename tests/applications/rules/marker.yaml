rules:
  - id: admin
    action: block
    expression: starts_with(lower(http.request.uri.path), "/admin")

  - id: marker
    action: block
    expression: |
      any(lower(url_decode(http.request.uri.args["q"][*])[*])[*] eq "forbidden")
      or any(lower(url_decode(http.request.cookies["q"][*])[*])[*] eq "forbidden")
      or any(lower(url_decode(http.request.body.form["q"][*])[*])[*] eq "forbidden")
      or any(lower(http.request.body.multipart["q"][*])[*] eq "forbidden")
      or any(lower(http.request.body.json["q"][*])[*] eq "forbidden")
