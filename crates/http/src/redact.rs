//! Tells which of a client's texts are harmless enough for a log.

/// The headers whose values carry no credential and no query.
const PLAIN_HEADERS: &str = "accept accept-charset accept-encoding accept-language connection \
    content-encoding content-length content-type host range transfer-encoding user-agent";

/// The variables that hold one harmless value, and no argument, header or cookie besides.
const PLAIN_VARIABLES: &str = "FILES REMOTE_ADDR REQUEST_BASENAME REQUEST_FILENAME REQUEST_METHOD \
    REQUEST_PROTOCOL SERVER_NAME RESPONSE_STATUS";

/// A text may be about a credential if it holds one of these anywhere.
const CREDENTIAL_STEMS: &str = "pass pwd secret token cookie credential sess signature assertion \
    auth bearer csrf xsrf jwt otp card cvv cvc iban ssn saml nonce verif recover mnemonic";

/// An argument's name may also end in one of these. `value` goes with a name in another argument.
const CREDENTIAL_ENDINGS: &str = "key code pin pw sid sig pan number answer ticket value val";

/// Whether it is short and made of words, each with at most three digits after it. A token or a piece
/// of a body that a parser took for a name seldom is.
pub fn is_name(text: &[u8]) -> bool {
    let is_word = |word: &[u8]| {
        let digits = &word[word.iter().take_while(|it| it.is_ascii_alphabetic()).count()..];
        word.len() <= 24 && digits.len() <= 3 && digits.iter().all(u8::is_ascii_digit)
    };
    (1..=64).contains(&text.len()) && text.split(|byte| b"_-.[]$".contains(byte)).all(is_word)
}

/// A variable such as `ARGS:q`, or its collection alone if the key does not look like a name.
pub fn variable(variable: &[u8]) -> &[u8] {
    let (collection, key) = split(variable);
    if is_name(key) || collection == b"XML" { variable } else { collection }
}

/// Whether `text`, from this variable, is neither a credential nor likely to have one beside it.
pub fn may_quote(variable: &[u8], text: &[u8]) -> bool {
    let is_in = |list: &str, name: &[u8]| {
        list.split(' ').any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
    };
    let is_plain = match split(variable) {
        (b"ARGS" | b"ARGS_GET" | b"ARGS_POST", key) => is_name(key) && !names_credential(key),
        (b"REQUEST_HEADERS", key) => is_in(PLAIN_HEADERS, key),
        (collection, _) => is_in(PLAIN_VARIABLES, collection),
    };
    is_plain && !labels_credential(text)
}

/// Whether a word such as `password` is followed as if by its value, as in JSON, GraphQL or a URL.
fn labels_credential(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text).to_ascii_lowercase();
    let is_label = |(at, _): (usize, &str)| {
        let after =
            text[at..].trim_start_matches(|it: char| it.is_alphanumeric() || "_-]".contains(it));
        after.trim_start().starts_with([':', '=', '>', '"', '\'', '\\']) || after.starts_with("%3")
    };
    let mut words = CREDENTIAL_STEMS.split(' ').chain(["key", "pin"]);
    text.contains("bearer ") || words.any(|word| text.match_indices(word).any(is_label))
}

fn names_credential(key: &[u8]) -> bool {
    let text = String::from_utf8_lossy(key).to_ascii_lowercase();
    let mut words = text.split(|it: char| !it.is_ascii_alphabetic());
    CREDENTIAL_STEMS.split(' ').any(|stem| text.contains(stem))
        || words.any(|word| CREDENTIAL_ENDINGS.split(' ').any(|ending| word.ends_with(ending)))
}

fn split(variable: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = variable.splitn(2, |&byte| byte == b':');
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_names_and_no_tokens() {
        for name in ["q", "user[email]", "json.items.array_12.sha256", "X-Api-Key"] {
            assert_eq!(variable(format!("ARGS:{name}").as_bytes()).len(), name.len() + 5);
        }
        for token in ["4111111111111111", "a1b2c3", r#"{"pin":1}"#, "me@a.test", &"a".repeat(25)] {
            assert_eq!(variable(format!("ARGS_NAMES:{token}").as_bytes()), b"ARGS_NAMES");
        }
    }

    #[test]
    fn quotes_only_what_is_no_credential_and_holds_none() {
        for plain in ["ARGS:q", "ARGS:json.comment", "REQUEST_HEADERS:User-Agent", "FILES:f"] {
            assert!(may_quote(plain.as_bytes(), b"alert(document.cookie) /etc/passwd"), "{plain}");
            assert!(!may_quote(plain.as_bytes(), br#"login(Password: "a")"#), "{plain}");
        }
        let withheld = "ARGS:otp_code ARGS:card_number ARGS:json.0.value ARGS:user[Pass] ARGS:apiKey \
            ARGS_NAMES:q REQUEST_COOKIES:a REQUEST_HEADERS:X-Own REQUEST_HEADERS:Referer REQUEST_URI \
            REQUEST_LINE QUERY_STRING REQUEST_BODY RESPONSE_BODY XML:/* TX:0 MATCHED_VAR";
        for variable in withheld.split(' ') {
            assert!(!may_quote(variable.as_bytes(), b"a"), "{variable}");
        }
    }
}
