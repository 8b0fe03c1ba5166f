//! What the variables hold.

use tamis_http::{Request, Response};

use crate::{FORM, Twins, at_second, brief, post};

/// Each value of `targets` after the request and the response, with its name.
fn values(settings: &str, targets: &str, request: &Request, response: Option<&Response>) -> String {
    let mut rules = Twins::new(&format!(
        r#"{settings}
           SecRule {targets} "@unconditionalMatch" "id:1,phase:5,pass,msg:%{{tx.all}},\
             setvar:'tx.all=%{{tx.all}}[%{{MATCHED_VAR_NAME}} %{{MATCHED_VAR}}]'""#
    ));
    let verdict = rules.verdict(request, response);
    verdict
        .matches
        .first()
        .map_or(String::new(), |found| found.detail.as_ref().unwrap().message.clone())
}

fn of(targets: &str, request: &Request) -> String {
    values("", targets, request, None)
}

#[test]
fn the_request_line() {
    let request = Request::new("GET", "http://h/a%3Fb/c+%zz.php?x=%41+1&&y#top");
    assert_eq!(
        of(
            "REQUEST_URI|REQUEST_FILENAME|REQUEST_BASENAME|QUERY_STRING|ARGS|ARGS_COMBINED_SIZE",
            &request
        ),
        "[REQUEST_URI /a?b/c+%zz.php?x=A+1&&y][REQUEST_FILENAME http://h/a?b/c+%zz.php][REQUEST_BASENAME c+%zz.php]\
         [QUERY_STRING x=%41+1&&y][ARGS:x A 1][ARGS: ][ARGS:y ][ARGS_COMBINED_SIZE 5]"
    );
}

#[test]
fn headers_cookies_and_the_connection() {
    let mut request = at_second(1_709_251_199, Request::default());
    request
        .add_header("Cookie", " a=\"1\" ;b; =c;d=e=f ")
        .add_header("Host", "[::1]:8080")
        .set_https(true);
    request
        .add_header("Authorization", "Basic YW5uOng=")
        .set_ip("::ffff:192.0.2.1".parse().unwrap());
    assert_eq!(
        of(
            "REQUEST_COOKIES|SERVER_NAME|SERVER_PORT|REMOTE_USER|REMOTE_ADDR|TIME|TIME_MON|TIME_DAY|TIME_WDAY",
            &request
        ),
        "[REQUEST_COOKIES:a \"1\" ][REQUEST_COOKIES:b ][REQUEST_COOKIES:d e=f][SERVER_NAME [::1]][SERVER_PORT 443]\
         [REMOTE_USER ann][REMOTE_ADDR 192.0.2.1][TIME 23:59:59][TIME_MON 1][TIME_DAY 29][TIME_WDAY 4]"
    );
}

#[test]
fn selectors_ignore_case_and_exclusions_do_not_lower_a_count() {
    let request = Request::new("GET", "/?a=1&b=2&A=3");
    assert_eq!(of("ARGS:a", &request), "[ARGS:A 3][ARGS:a 1]");
    assert_eq!(
        of("!ARGS:/^A/|ARGS|ARGS_NAMES:/A/|&ARGS|&FILES", &request),
        "[ARGS:b 2][ARGS_NAMES:a a][ARGS_NAMES:A A][ARGS 3][FILES 0]"
    );
}

#[test]
fn json_and_xml_go_by_their_type_unless_a_rule_picks_them() {
    let with = |processor, targets, body| {
        values(
            &format!("SecAction id:2,pass,nolog,ctl:requestBodyProcessor={processor}"),
            targets,
            &post(FORM, body),
            None,
        )
    };
    let json = post("application/json", "{");
    assert_eq!(of("ARGS|REQBODY_ERROR", &json), "[REQBODY_ERROR 1]");
    let elsewhere = "SecRule REQUEST_URI /api id:2,pass,nolog,ctl:requestBodyProcessor=JSON";
    assert_eq!(values(elsewhere, "ARGS|REQBODY_ERROR", &json, None), "[REQBODY_ERROR 0]");
    assert_eq!(
        with("JSON", "ARGS|ARGS_POST|REQBODY_ERROR", r#"{"a":[1,"#),
        "[ARGS:json.a.array_0 1][REQBODY_ERROR 1]"
    );
    assert_eq!(
        with("XML", "XML://@*|XML:/*", "<a b='1' c='2'>x<i>y</i></a>"),
        "[XML://@* 1][XML://@* 2][XML:/* xy]"
    );
}

#[test]
fn multipart() {
    let body = "--b\r\nContent-Disposition: form-data; name=t\r\n\r\nx\r\ny\r\n\
                --b\r\nContent-Disposition: form-data; name=f; filename=a.txt\r\n\r\nabc\r\n--b--";
    let targets =
        "ARGS|FILES|FILES_NAMES|FILES_COMBINED_SIZE|MULTIPART_PART_HEADERS:t|REQBODY_ERROR";
    let content_type = "multipart/form-data; boundary=b";
    assert_eq!(
        of(targets, &post(content_type, body)),
        "[ARGS:t x\r\ny][FILES:f a.txt][FILES_NAMES:f f][FILES_COMBINED_SIZE 3]\
         [MULTIPART_PART_HEADERS:t Content-Disposition: form-data; name=t][REQBODY_ERROR 0]"
    );
    assert_eq!(
        of(targets, &post(content_type, &body[..body.len() - 5])),
        "[FILES_COMBINED_SIZE 0][REQBODY_ERROR 1]"
    );
}

#[test]
fn what_is_not_inspected_is_flagged() {
    let request = post(FORM, "a=1&b=234");
    let with = |settings| values(settings, "ARGS|REQBODY_ERROR|INBOUND_DATA_ERROR", &request, None);
    let partial = "SecRequestBodyLimit 7\nSecRequestBodyLimitAction ProcessPartial";
    assert_eq!(with(partial), "[ARGS:a 1][ARGS:b 2][REQBODY_ERROR 0][INBOUND_DATA_ERROR 1]");
    assert_eq!(with("SecRequestBodyNoFilesLimit 8"), "[REQBODY_ERROR 1][INBOUND_DATA_ERROR 1]");
    assert_eq!(with("SecRequestBodyAccess Off"), "[REQBODY_ERROR 0][INBOUND_DATA_ERROR 0]");
    assert_eq!(Twins::new("SecRequestBodyLimit 8").on(&request), "block 413");
    assert_eq!(Twins::new("SecRequestBodyLimit 9").on(&request), "");
    assert_eq!(Twins::new("SecRequestBodyLimit 8\nSecRuleEngine DetectionOnly").on(&request), "");
    let notices = Twins::new("SecArgumentsLimit 1\nSecRule ARGS x id:1,phase:2,deny")
        .verdict(&request, None)
        .notices;
    let expected = "the arguments past SecArgumentsLimit were not inspected";
    assert_eq!(Vec::from_iter(notices.iter().map(|it| &it.text)), [expected]);
}

#[test]
fn a_response_body_is_read_if_its_type_is_listed() {
    let mut response = Response::new(404);
    response.add_header("Content-Type", "Text/HTML; charset=utf-8").set_body("<p>gone");
    let request = Request::default();
    let with = |settings| {
        values(
            settings,
            "RESPONSE_STATUS|RESPONSE_BODY|OUTBOUND_DATA_ERROR",
            &request,
            Some(&response),
        )
    };
    let listed = "SecResponseBodyMimeType text/plain text/html\nSecResponseBodyLimit 5";
    assert_eq!(with(listed), "[RESPONSE_STATUS 404][RESPONSE_BODY <p>go][OUTBOUND_DATA_ERROR 1]");
    assert_eq!(
        with("SecResponseBodyMimeType text/plain"),
        "[RESPONSE_STATUS 404][RESPONSE_BODY ][OUTBOUND_DATA_ERROR 0]"
    );
    let mut strict = Twins::new(&format!("{listed}\nSecResponseBodyLimitAction Reject"));
    assert_eq!(brief(&strict.verdict(&request, Some(&response))), "block 500");
}

#[test]
fn a_body_too_long_to_parse_gives_a_notice() {
    let mut rules = crate::Twins::new("SecRequestBodyNoFilesLimit 3\nSecRule ARGS x id:1,phase:2");
    let mut notices = |body| {
        String::from_iter(
            rules
                .verdict(&crate::post(crate::FORM, body), None)
                .notices
                .into_iter()
                .map(|it| it.text),
        )
    };
    assert!(notices("a=xy").contains("SecRequestBodyNoFilesLimit"));
    assert_eq!(notices("a=x"), "");
}

#[test]
fn a_macro_finds_its_key_in_a_long_list_that_grows() {
    let rule = |id| format!("SecAction \"id:{id},phase:{id},msg:'%{{ARGS.k}}%{{ARGS.none}}'\"\n");
    let mut rules = crate::Twins::new(&(rule(1) + &rule(2)));
    for (first, second) in [("a", "b"), ("c", "d")] {
        let mut request =
            tamis_http::Request::new("POST", format!("/?k={first}{}", "&x".repeat(99)));
        request.add_header("Content-Type", crate::FORM).set_body(format!("K={second}"));
        assert_eq!(rules.on(&request), format!("1({first}) 2({second})"));
    }
}
