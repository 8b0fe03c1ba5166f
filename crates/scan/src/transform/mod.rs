//! Transformations from bytes to bytes, shared by both rule languages.
//!
//! Each takes linear time and, unless its name says "repeatedly", never rereads its own output.
//! Those with a SecLang name give the bytes that libmodsecurity gives, oddities included.

mod comments;
mod encodings;
mod escapes;
mod path;
mod rewrite;
#[cfg(test)]
mod tests;
mod text;
mod url;

use md5::{Digest, Md5};
use sha1::Sha1;

use crate::ByteSet;
use rewrite::{SPACE, map_bytes, replace_with};
pub use url::UnicodeMap;

macro_rules! transforms {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A function from bytes to bytes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Transform {
            $($(#[$doc])* $variant,)*
        }

        impl Transform {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in SecLang or, where it has none, the call in a Wireshark-syntax rule.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

transforms! {
    /// Gives an empty result if any byte is not Base64.
    Base64Decode = "base64Decode",
    /// Skips the bytes that are not Base64, and needs no padding.
    Base64DecodeExt = "base64DecodeExt",
    Base64Encode = "base64Encode",
    /// Undoes the quoting and spacing that shells ignore, and lower-cases.
    CmdLine = "cmdLine",
    CompressWhitespace = "compressWhitespace",
    CssDecode = "cssDecode",
    /// Decodes the escapes of C strings.
    EscapeSeqDecode = "escapeSeqDecode",
    HexDecode = "hexDecode",
    HexEncode = "hexEncode",
    HtmlEntityDecode = "htmlEntityDecode",
    JsDecode = "jsDecode",
    /// The number of bytes, in decimal.
    Length = "length",
    Lowercase = "lowercase",
    /// The raw digest.
    Md5 = "md5",
    NormalizePath = "normalizePath",
    NormalizePathWin = "normalizePathWin",
    ParityEven7bit = "parityEven7bit",
    ParityOdd7bit = "parityOdd7bit",
    ParityZero7bit = "parityZero7bit",
    RemoveComments = "removeComments",
    RemoveCommentsChar = "removeCommentsChar",
    RemoveNulls = "removeNulls",
    RemoveWhitespace = "removeWhitespace",
    ReplaceComments = "replaceComments",
    ReplaceNulls = "replaceNulls",
    /// The raw digest.
    Sha1 = "sha1",
    SqlHexDecode = "sqlHexDecode",
    Trim = "trim",
    TrimLeft = "trimLeft",
    TrimRight = "trimRight",
    Uppercase = "uppercase",
    /// Decodes `+` and `%HH`.
    UrlDecode = "urlDecode",
    /// [`Self::UrlDecode`] until nothing changes.
    UrlDecodeRepeatedly = "url_decode(r)",
    /// Like [`Self::UrlDecode`], and also decodes `%uHHHH` to one byte.
    UrlDecodeUni = "urlDecodeUni",
    /// Like [`Self::UrlDecode`], and also decodes `%uHHHH` to UTF-8.
    UrlDecodeUtf8 = "url_decode(u)",
    /// [`Self::UrlDecodeUtf8`] until nothing changes.
    UrlDecodeUtf8Repeatedly = "url_decode(ur)",
    UrlEncode = "urlEncode",
    /// Writes each UTF-8 sequence as `%uHHHH`.
    Utf8ToUnicode = "utf8toUnicode",
}

impl Transform {
    /// The transformation with this SecLang name, in any case.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase().replace("normalise", "normalize");
        // A name with parentheses is a call in a Wireshark-syntax rule.
        let mut in_seclang = Self::ALL.iter().filter(|it| !it.name().contains('('));
        in_seclang.find(|it| it.name().eq_ignore_ascii_case(&name)).copied()
    }

    /// Transforms `input`, and returns whether it changed. Only then does `out` hold the result.
    pub fn apply(self, input: &[u8], out: &mut Vec<u8>) -> bool {
        out.clear();
        match self {
            Self::Base64Decode => encodings::base64_decode(input, out),
            Self::Base64DecodeExt => encodings::base64_decode_forgiving(input, out),
            Self::Base64Encode => encodings::base64_encode(input, out),
            Self::CmdLine => text::command_line(input, out),
            Self::CompressWhitespace => text::compress_whitespace(input, out),
            Self::CssDecode => escapes::css_decode(input, out),
            Self::EscapeSeqDecode => escapes::c_decode(input, out),
            Self::HexDecode => encodings::hex_decode(input, out),
            Self::HexEncode => encodings::hex_encode(input, out),
            Self::HtmlEntityDecode => escapes::html_decode(input, out),
            Self::JsDecode => escapes::js_decode(input, out),
            Self::Length => {
                replace_with(input, out, itoa::Buffer::new().format(input.len()).as_bytes())
            }
            Self::Lowercase => map_bytes(input, out, |byte| byte.to_ascii_lowercase()),
            Self::Md5 => replace_with(input, out, &Md5::digest(input)),
            Self::NormalizePath => path::normalize(input, out, b'/'),
            Self::NormalizePathWin => path::normalize(input, out, b'\\'),
            Self::ParityEven7bit => map_bytes(input, out, text::even_parity),
            Self::ParityOdd7bit => map_bytes(input, out, |byte| text::even_parity(byte) ^ 0x80),
            Self::ParityZero7bit => map_bytes(input, out, |byte| byte & 0x7f),
            Self::RemoveComments => comments::remove(input, out),
            Self::RemoveCommentsChar => comments::remove_marks(input, out),
            Self::RemoveNulls => text::remove_nulls(input, out),
            Self::RemoveWhitespace => text::remove_whitespace(input, out),
            Self::ReplaceComments => comments::replace(input, out),
            Self::ReplaceNulls => map_bytes(input, out, |byte| if byte == 0 { b' ' } else { byte }),
            Self::Sha1 => replace_with(input, out, &Sha1::digest(input)),
            Self::SqlHexDecode => encodings::sql_hex_decode(input, out),
            Self::Trim => replace_with(input, out, text::trim_start(text::trim_end(input))),
            Self::TrimLeft => replace_with(input, out, text::trim_start(input)),
            Self::TrimRight => replace_with(input, out, text::trim_end(input)),
            Self::Uppercase => map_bytes(input, out, |byte| byte.to_ascii_uppercase()),
            Self::UrlDecode => url::decode(input, out, |_, _| None),
            Self::UrlDecodeRepeatedly => url::decode_repeatedly(input, out, false),
            Self::UrlDecodeUni => url::decode_folding(input, out, escapes::fold),
            Self::UrlDecodeUtf8 => url::decode_to_utf8(input, out),
            Self::UrlDecodeUtf8Repeatedly => url::decode_repeatedly(input, out, true),
            Self::UrlEncode => url::encode(input, out),
            Self::Utf8ToUnicode => url::utf8_to_unicode(input, out),
        }
    }

    /// It changes only texts that contain one of these bytes. `None` if there is no such set.
    pub const fn required_bytes(self) -> Option<ByteSet> {
        Some(match self {
            Self::CmdLine => text::CHANGED_BY_COMMAND_LINE,
            Self::CompressWhitespace | Self::Trim | Self::TrimLeft | Self::TrimRight => SPACE,
            Self::CssDecode | Self::EscapeSeqDecode | Self::JsDecode => ByteSet::of(b"\\"),
            Self::HtmlEntityDecode => ByteSet::of(b"&"),
            Self::Lowercase => ByteSet::range(b'A', b'Z'),
            Self::NormalizePath => ByteSet::of(b"./"),
            Self::NormalizePathWin => ByteSet::of(b"./\\"),
            Self::ParityZero7bit => ByteSet::range(0x80, 0xff),
            Self::RemoveComments | Self::RemoveCommentsChar => ByteSet::of(b"*-#"),
            Self::RemoveNulls | Self::ReplaceNulls => ByteSet::of(b"\0"),
            Self::RemoveWhitespace => text::REMOVED_AS_WHITESPACE,
            Self::ReplaceComments => ByteSet::of(b"*"),
            Self::SqlHexDecode => ByteSet::of(b"xX"),
            Self::Uppercase => ByteSet::range(b'a', b'z'),
            Self::UrlDecode
            | Self::UrlDecodeRepeatedly
            | Self::UrlDecodeUni
            | Self::UrlDecodeUtf8
            | Self::UrlDecodeUtf8Repeatedly => ByteSet::of(b"%+"),
            Self::UrlEncode => url::UNRESERVED.complement(),
            Self::Utf8ToUnicode => url::CHANGED_BY_UTF8_TO_UNICODE,
            Self::Base64Decode
            | Self::Base64DecodeExt
            | Self::Base64Encode
            | Self::HexDecode
            | Self::HexEncode
            | Self::Length
            | Self::Md5
            | Self::ParityEven7bit
            | Self::ParityOdd7bit
            | Self::Sha1 => return None,
        })
    }
}
