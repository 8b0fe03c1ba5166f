# A first rule set for a site that has none. Run it on your own logs before you deploy it:
#
#     tamis eval corpora/rules/starter.yaml access.log
#
# `url_decode(..., "ur")` undoes any number of layers of percent-encoding.
rules:
  - id: secret-files
    description: Probe for credentials, source control or backups
    action: block
    expression: |
      lower(url_decode(http.request.uri.path, "ur")) matches
        r"(?x) / ( \.env(\.[\w.]+)? | \.(git|svn|hg|ssh|aws) | \.ht(access|passwd) | \.ds_store
                 | id_(rsa|ed25519) | wp-config\.php[\w.~]* | [^/]+\.(sql|bak|swp) ) (/|;|$)"

  # Remove the names of any that your site does have.
  - id: admin-panels
    description: Probe for an administration panel
    action: block
    expression: |
      lower(url_decode(http.request.uri.path, "ur")) matches
        r"(?x) ^/+ ( phpmyadmin | adminer\.php | wp-admin | wp-login\.php | xmlrpc\.php
                   | manager/html | actuator | server-status ) (/|;|$)"

  - id: path-traversal
    description: Path traversal
    action: block
    expression: |
      url_decode(http.request.uri, "ur") matches "(^|[/\\=])\.\.;?[/\\]"
      or any(url_decode(http.request.body.form.values[*], "ur")[*] matches "(^|[/\\])\.\.[/\\]")
      or any(http.request.body.multipart.filenames[*][*] matches "(^|[/\\])\.\.[/\\]")

  - id: script-injection
    description: Cross-site scripting in an argument
    action: block
    expression: |
      any(detect_xss(html_entity_decode(url_decode(http.request.uri.args.values[*], "ur")[*])[*]))
      or any(detect_xss(html_entity_decode(url_decode(http.request.body.form.values[*], "ur")[*])[*]))
      or any(detect_xss(html_entity_decode(http.request.body.json.values[*])[*]))
      or any(detect_xss(html_entity_decode(http.request.body.multipart.fields[*])[*]))

  - id: sql-injection
    description: SQL injection in an argument
    action: block
    expression: |
      any(detect_sqli(url_decode(http.request.uri.args.values[*], "ur")[*]))
      or any(detect_sqli(url_decode(http.request.body.form.values[*], "ur")[*]))
      or any(detect_sqli(http.request.body.json.values[*]))
      or any(detect_sqli(http.request.body.multipart.fields[*]))

  - id: struts-ognl
    description: OGNL in Content-Type, as in Apache Struts CVE-2017-5638
    action: block
    expression: any(http.request.headers["content-type"][*] matches "[%$]\{")

  - id: scanner
    description: A vulnerability scanner that says so
    action: log
    expression: lower(http.user_agent) matches "\b(sqlmap|nikto|nuclei|masscan|wpscan|gobuster)\b"
