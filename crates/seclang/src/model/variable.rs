//! The variables that rules can read.

/// Where a variable's values come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Keyed values from the traffic. Later phases may add values, but never change one.
    Collection,
    /// One value from the traffic, final from the phase with this index on.
    Scalar(u8),
    /// Keyed values that rules write.
    Table,
    /// One value that changes while rules run.
    Register,
}

/// How a variable depends on the request's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum BodyUse {
    /// Only through a body processor.
    Parsed,
    Raw,
}

macro_rules! variables {
    ($($variant:ident $name:literal $kind:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum Variable {
            $($variant,)*
        }

        impl Variable {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$($name,)*];
                NAMES[self as usize]
            }

            #[inline]
            pub fn kind(self) -> Kind {
                use Kind::{Collection, Register, Scalar, Table};
                const KINDS: &[Kind] = &[$($kind,)*];
                KINDS[self as usize]
            }
        }
    };
}

variables! {
    Args "ARGS" Collection,
    ArgsNames "ARGS_NAMES" Collection,
    ArgsGet "ARGS_GET" Collection,
    ArgsGetNames "ARGS_GET_NAMES" Collection,
    ArgsPost "ARGS_POST" Collection,
    ArgsPostNames "ARGS_POST_NAMES" Collection,
    RequestHeaders "REQUEST_HEADERS" Collection,
    RequestHeadersNames "REQUEST_HEADERS_NAMES" Collection,
    RequestCookies "REQUEST_COOKIES" Collection,
    RequestCookiesNames "REQUEST_COOKIES_NAMES" Collection,
    Files "FILES" Collection,
    FilesNames "FILES_NAMES" Collection,
    FilesSizes "FILES_SIZES" Collection,
    MultipartName "MULTIPART_NAME" Collection,
    MultipartFilename "MULTIPART_FILENAME" Collection,
    MultipartPartHeaders "MULTIPART_PART_HEADERS" Collection,
    Xml "XML" Collection,
    ResponseHeaders "RESPONSE_HEADERS" Collection,
    ResponseHeadersNames "RESPONSE_HEADERS_NAMES" Collection,

    RequestMethod "REQUEST_METHOD" Scalar(0),
    RequestProtocol "REQUEST_PROTOCOL" Scalar(0),
    RequestLine "REQUEST_LINE" Scalar(0),
    RequestUri "REQUEST_URI" Scalar(0),
    RequestUriRaw "REQUEST_URI_RAW" Scalar(0),
    RequestFilename "REQUEST_FILENAME" Scalar(0),
    RequestBasename "REQUEST_BASENAME" Scalar(0),
    PathInfo "PATH_INFO" Scalar(0),
    QueryString "QUERY_STRING" Scalar(0),
    RemoteAddr "REMOTE_ADDR" Scalar(0),
    RemoteHost "REMOTE_HOST" Scalar(0),
    RemotePort "REMOTE_PORT" Scalar(0),
    RemoteUser "REMOTE_USER" Scalar(0),
    AuthType "AUTH_TYPE" Scalar(0),
    ServerName "SERVER_NAME" Scalar(0),
    ServerAddr "SERVER_ADDR" Scalar(0),
    ServerPort "SERVER_PORT" Scalar(0),
    UniqueId "UNIQUE_ID" Scalar(0),
    Time "TIME" Scalar(0),
    TimeEpoch "TIME_EPOCH" Scalar(0),
    TimeYear "TIME_YEAR" Scalar(0),
    TimeMon "TIME_MON" Scalar(0),
    TimeDay "TIME_DAY" Scalar(0),
    TimeWday "TIME_WDAY" Scalar(0),
    TimeHour "TIME_HOUR" Scalar(0),
    TimeMin "TIME_MIN" Scalar(0),
    TimeSec "TIME_SEC" Scalar(0),

    ArgsCombinedSize "ARGS_COMBINED_SIZE" Scalar(1),
    FilesCombinedSize "FILES_COMBINED_SIZE" Scalar(1),
    RequestBody "REQUEST_BODY" Scalar(1),
    RequestBodyLength "REQUEST_BODY_LENGTH" Scalar(1),
    FullRequest "FULL_REQUEST" Scalar(1),
    FullRequestLength "FULL_REQUEST_LENGTH" Scalar(1),
    UrlencodedError "URLENCODED_ERROR" Scalar(1),
    InboundDataError "INBOUND_DATA_ERROR" Scalar(1),
    ReqbodyError "REQBODY_ERROR" Scalar(1),
    ReqbodyErrorMsg "REQBODY_ERROR_MSG" Scalar(1),
    ReqbodyProcessorError "REQBODY_PROCESSOR_ERROR" Scalar(1),
    ReqbodyProcessorErrorMsg "REQBODY_PROCESSOR_ERROR_MSG" Scalar(1),
    MultipartStrictError "MULTIPART_STRICT_ERROR" Scalar(1),
    MultipartUnmatchedBoundary "MULTIPART_UNMATCHED_BOUNDARY" Scalar(1),
    MultipartBoundaryQuoted "MULTIPART_BOUNDARY_QUOTED" Scalar(1),
    MultipartBoundaryWhitespace "MULTIPART_BOUNDARY_WHITESPACE" Scalar(1),
    MultipartMissingSemicolon "MULTIPART_MISSING_SEMICOLON" Scalar(1),
    MultipartDataBefore "MULTIPART_DATA_BEFORE" Scalar(1),
    MultipartDataAfter "MULTIPART_DATA_AFTER" Scalar(1),
    MultipartHeaderFolding "MULTIPART_HEADER_FOLDING" Scalar(1),
    MultipartInvalidHeaderFolding "MULTIPART_INVALID_HEADER_FOLDING" Scalar(1),
    MultipartLfLine "MULTIPART_LF_LINE" Scalar(1),
    MultipartCrlfLfLines "MULTIPART_CRLF_LF_LINES" Scalar(1),
    MultipartInvalidQuoting "MULTIPART_INVALID_QUOTING" Scalar(1),
    MultipartInvalidPart "MULTIPART_INVALID_PART" Scalar(1),
    MultipartFileLimitExceeded "MULTIPART_FILE_LIMIT_EXCEEDED" Scalar(1),

    ResponseStatus "RESPONSE_STATUS" Scalar(2),
    Status "STATUS" Scalar(2),
    ResponseProtocol "RESPONSE_PROTOCOL" Scalar(2),
    ResponseContentType "RESPONSE_CONTENT_TYPE" Scalar(2),
    ResponseContentLength "RESPONSE_CONTENT_LENGTH" Scalar(3),
    ResponseBody "RESPONSE_BODY" Scalar(3),
    OutboundDataError "OUTBOUND_DATA_ERROR" Scalar(3),

    Tx "TX" Table,
    Env "ENV" Table,
    Geo "GEO" Table,
    Rule "RULE" Table,
    MatchedVars "MATCHED_VARS" Table,
    MatchedVarsNames "MATCHED_VARS_NAMES" Table,
    Global "GLOBAL" Table,
    Ip "IP" Table,
    Session "SESSION" Table,
    User "USER" Table,
    Resource "RESOURCE" Table,

    MatchedVar "MATCHED_VAR" Register,
    MatchedVarName "MATCHED_VAR_NAME" Register,
    ReqbodyProcessor "REQBODY_PROCESSOR" Register,
    HighestSeverity "HIGHEST_SEVERITY" Register,
    Duration "DURATION" Register,
    SessionId "SESSIONID" Register,
    UserId "USERID" Register,
}

impl Variable {
    /// The index of the first phase in which it can have a value from the traffic.
    pub fn first_phase(self) -> usize {
        use Variable::*;
        match self {
            ArgsPost | ArgsPostNames | Files | FilesNames | FilesSizes | Xml | RequestBody => 1,
            MultipartName | MultipartFilename | MultipartPartHeaders => 1,
            ResponseHeaders | ResponseHeadersNames => 2,
            // The others of the body's phase can hold part of their value earlier.
            _ => match self.kind() {
                Kind::Scalar(phase @ 2..) if self != ResponseContentLength => phase.into(),
                _ => 0,
            },
        }
    }

    /// `None` if the request's body has no bearing on it.
    pub fn body_use(self) -> Option<BodyUse> {
        use Variable::*;
        match self {
            RequestBody | RequestBodyLength | FullRequest | FullRequestLength
            | InboundDataError => Some(BodyUse::Raw),
            Args | ArgsNames => Some(BodyUse::Parsed),
            _ => (self.first_phase() == 1 || self.kind() == Kind::Scalar(1))
                .then_some(BodyUse::Parsed),
        }
    }

    /// Whether the request's head settles all its values.
    pub fn is_of_head(self) -> bool {
        self.is_final_in(0) && self.first_phase() == 0 && self.body_use().is_none()
    }

    /// The variables by which rules learn that a body could not be parsed.
    pub const BODY_ERRORS: [Self; 2] = [Self::ReqbodyError, Self::ReqbodyProcessorError];

    pub const COUNT: usize = Self::ALL.len();

    /// The collections that last across requests.
    pub const PERSISTENT: [Self; 5] =
        [Self::Global, Self::Ip, Self::Session, Self::User, Self::Resource];

    pub const CLOCK: [Self; 9] = {
        use Variable::*;
        [Time, TimeEpoch, TimeYear, TimeMon, TimeDay, TimeWday, TimeHour, TimeMin, TimeSec]
    };

    pub fn from_name(name: &[u8]) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| name.eq_ignore_ascii_case(it.name().as_bytes()))
    }

    pub fn is_keyed(self) -> bool {
        matches!(self.kind(), Kind::Collection | Kind::Table)
    }

    /// Whether the values come from the traffic, so that no rule can change them.
    #[inline]
    pub fn is_input(self) -> bool {
        matches!(self.kind(), Kind::Collection | Kind::Scalar(_))
    }

    /// Whether its values come from the traffic, and none that it has in `phase` will change.
    #[inline]
    pub fn is_final_in(self, phase: usize) -> bool {
        self.is_input() && !matches!(self.kind(), Kind::Scalar(from) if usize::from(from) > phase)
    }

    /// The position in [`Self::PERSISTENT`].
    pub fn persistent_index(self) -> Option<usize> {
        Self::PERSISTENT.iter().position(|&persistent| persistent == self)
    }
}

/// A set of variables.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Variables(u128);

const _: () = assert!(Variable::COUNT <= u128::BITS as usize);

impl Variables {
    pub fn insert(&mut self, variable: Variable) {
        self.0 |= 1 << variable as u32;
    }

    pub fn contains(self, variable: Variable) -> bool {
        self.0 >> variable as u32 & 1 == 1
    }

    pub fn contains_any(self, variables: &[Variable]) -> bool {
        variables.iter().any(|&variable| self.contains(variable))
    }

    pub fn iter(self) -> impl Iterator<Item = Variable> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let next = Variable::ALL.get(rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(*next)
        })
    }
}
